"""Graphs as TensorFlow's optimiser leaves them, and layouts that its CPU kernels do not take."""

import numpy as np
import pytest
import tensorflow as tf
from importer.graphs import compare, session, v1, write
from oracle import assert_close, f32
from tensorflow.python.grappler import tf_optimizer

import tfgraph as tg

IMAGE, KERNEL, MATRIX, BIAS = f32(2, 7, 8, 3), f32(3, 2, 3, 4) / 4, f32(3, 4), f32(4)


def optimised(graph, fetch):
    meta_graph = v1.train.export_meta_graph(graph=graph)
    meta_graph.collection_def["train_op"].node_list.value.append(fetch.name)
    for node in meta_graph.graph_def.node:
        node.device = "/job:localhost/replica:0/task:0/device:CPU:0"
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.min_graph_nodes = -1
    return tf_optimizer.OptimizeGraph(config, meta_graph)


def check_optimised(folder, function, op, *values):
    with tf.Graph().as_default() as graph, session() as live:
        x = v1.placeholder(values[0].dtype, values[0].shape, "x")
        y = tf.identity(function(x), "y")
        graph_def = optimised(graph, y)
        assert op in {node.op for node in graph_def.node}
        model = tg.load(write(folder, graph_def), inputs=["x"], outputs=["y"])
        for value in values:
            assert_close(model(value)["y"], live.run(y, {x: value}))


@pytest.mark.parametrize("activation", [tf.identity, tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.leaky_relu])
def test_fused_products(tmp_path, activation):
    def convolved(x):
        return activation(tf.nn.bias_add(tf.nn.conv2d(x, KERNEL, 2, "SAME"), BIAS))

    check_optimised(tmp_path, convolved, "_FusedConv2D", IMAGE)
    check_optimised(tmp_path, lambda x: activation(tf.nn.bias_add(x @ MATRIX, BIAS)), "_FusedMatMul", f32(2, 3))


def test_a_lowered_case(tmp_path):
    def chosen(index):
        x = tf.cast(index, tf.float32) + BIAS
        return tf.switch_case(index, [lambda: x * x, lambda: x[:1], lambda: tf.constant([1.0, 2.0])])

    check_optimised(tmp_path, chosen, "_SwitchN", *np.int32([0, 1, 2, 7, -1]))


WINDOWS = {
    "Conv2D": lambda x, **layout: tf.nn.conv2d(x, KERNEL, [2, 1], "SAME", **layout),
    "dilated": lambda x, **layout: tf.nn.conv2d(x, KERNEL, 1, "VALID", dilations=[2, 3], **layout),
    "MaxPool": lambda x, **layout: tf.nn.max_pool2d(x, [3, 2], [2, 1], "SAME", **layout),
    "AvgPool": lambda x, **layout: tf.nn.avg_pool2d(x, [3, 2], [2, 3], "SAME", **layout),
    "depthwise": lambda x, **layout: tf.nn.depthwise_conv2d(x, KERNEL, [1] * 4, "SAME", **layout),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_channels_first(tmp_path, name):
    with tf.Graph().as_default() as graph, session() as live:
        x = v1.placeholder(tf.float32, IMAGE.shape, "x")
        first = tf.transpose(WINDOWS[name](tf.transpose(x, [0, 3, 1, 2]), data_format="NCHW"), [0, 2, 3, 1])
        got, want = ([y, *tf.gradients(tf.sin(y), x)] for y in (first, WINDOWS[name](x, data_format="NHWC")))
        if name == "dilated":  # TensorFlow has no CPU kernel for its gradient.
            got, want = got[:1], want[:1]
        found = tg.load(write(tmp_path, graph.as_graph_def()), outputs=[y.name for y in got])(IMAGE)
        for result, expected in zip(found.values(), live.run(want, {x: IMAGE}), strict=True):
            assert_close(result, expected)


def test_dilated_depthwise_convolution(tmp_path):
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [None, None, None, 3])
        compare(tmp_path, tf.nn.depthwise_conv2d(x, KERNEL, [1] * 4, "SAME", dilations=[2, 3]), {x: IMAGE})
