"""What graphs from TensorFlow 1 hold: gradients of loops, ops that have since been removed, and state."""

import numpy as np
import pytest
import tensorflow as tf
from importer.graphs import compare, old_graph, session, v1, write
from oracle import assert_close, f32

import tfgraph as tg

ROWS, MATRIX = f32(4, 3) / 3, f32(3, 3) / 3


def with_a_branch(x):
    def step(i, y):
        return i + 1, tf.cond(i > 0, lambda: tf.sin(y) * x, lambda: y + 1)

    return tf.while_loop(lambda i, _: i < 3, step, [0, x])[1]


def read_twice(x):
    rows = tf.TensorArray(tf.float32, 4, clear_after_read=False).unstack(x)
    return rows.read(1) * rows.read(1) + rows.read(3)


def recurrent(x):
    return tf.scan(lambda h, row: tf.tanh(row + tf.linalg.matvec(MATRIX, h)), x)


def nested(x):
    return tf.map_fn(lambda row: tf.foldl(tf.multiply, row), x)


@pytest.mark.parametrize("function", [with_a_branch, read_twice, recurrent, nested])
def test_gradients_of_loops_and_arrays(tmp_path, function):
    with old_graph():
        x = v1.placeholder(tf.float32, [None, 3])
        compare(tmp_path, tf.gradients(tf.sin(function(x)), x), {x: ROWS}, {x: -ROWS})


@pytest.mark.parametrize("version", ["", "V2"])
def test_arrays_with_string_handles(tmp_path, version):
    with old_graph() as graph, session() as live:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        want = live.run(tf.identity(recurrent(x), "y"), {x: ROWS})
        graph_def = graph.as_graph_def()
    arrays = {node.name for node in graph_def.node if node.op == "TensorArrayV3"}
    graph_def.node.add(name="flow", op="Const", attr={"value": {"tensor": tf.make_tensor_proto(0.0)}})
    for node in graph_def.node:
        node.op = node.op.replace("V3", version)
        node.attr.pop("identical_element_shapes", None)
        node.input[:] = ["flow" if name.removesuffix(":1") in arrays - {name} else name for name in node.input]
        if node.op == "Enter" and node.attr["T"].type == tf.resource.as_datatype_enum:
            node.attr["T"].type = tf.string.as_datatype_enum
    assert_close(tg.load(write(tmp_path, graph_def), outputs=["y"])(ROWS)["y"], want)


@pytest.mark.parametrize("scaled", [False, True])
def test_the_batch_norm_of_the_first_inception(tmp_path, scaled):
    with tf.Graph().as_default() as graph:
        operands = [tf.constant(f32(*shape, low=0.1, seed=i)) for i, shape in enumerate([(1, 2, 2, 3), *[(3,)] * 4])]
        graph_def = graph.as_graph_def()
    attrs = {"T": {"type": "DT_FLOAT"}, "variance_epsilon": {"f": 0.01}, "scale_after_normalization": {"b": scaled}}
    graph_def.node.add(name="y", op="BatchNormWithGlobalNormalization", input=[x.op.name for x in operands], attr=attrs)
    graph_def.versions.producer = 8  # TensorFlow still runs the op, but only in a graph as old as this.
    with tf.Graph().as_default(), session() as live:
        tf.import_graph_def(graph_def, name="")
        want = live.run("y:0")
    assert_close(tg.load(write(tmp_path, graph_def), outputs=["y"])()["y"], want)


def test_a_lone_switch_and_a_default(tmp_path):
    with old_graph():
        x, is_training = v1.placeholder(tf.float32), v1.placeholder_with_default(True, [])
        model = compare(tmp_path, tf.raw_ops.Switch(data=x, pred=is_training)[1], {x: ROWS, is_training: True})
        with pytest.raises(tg.Error, match="dead"):
            model({x.name: ROWS, is_training.name: False})
        compare(tmp_path, tf.raw_ops.Switch(data=x, pred=is_training)[1], {x: ROWS})


def test_an_assertion(tmp_path):
    with old_graph():
        x = v1.placeholder(tf.float32, [None, 3])
        with tf.control_dependencies([v1.assert_less(x, 2.0, message="too large")]):
            model = compare(tmp_path, x + 1, {x: ROWS})
    with pytest.raises(tg.Error, match="too large"):
        model(ROWS + 9)


def test_a_block_lstm_that_stops_early(tmp_path):
    with tf.Graph().as_default():
        steps, state, vector = v1.placeholder(tf.int64, []), f32(2, 3), f32(3)
        results = tf.raw_ops.BlockLSTM(
            seq_len_max=steps,
            x=f32(5, 2, 4),
            cs_prev=state,
            h_prev=state,
            w=f32(7, 12) / 3,
            wci=vector,
            wcf=vector,
            wco=vector,
            b=f32(12),
        )
        compare(tmp_path, [results.cs, results.h], {steps: 3}, {steps: 0})


def test_a_generator_carries_into_its_second_word(tmp_path):
    with tf.Graph().as_default():
        generator = tf.random.Generator.from_state([-300, 5, 7], "philox")
        compare(tmp_path, generator.normal([2, 3]), {}, {}, {})


def test_a_dense_table(tmp_path):
    with tf.Graph().as_default(), session() as live:
        table = tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "empty", "gone", initial_num_buckets=8)
        tf.identity(table.lookup(v1.placeholder(tf.string, [None], "x")), "y")
        live.run(table.insert(["a", "b", "c"], np.int64([1, 2, 3])))
        live.run(table.remove(tf.constant(["b"])))
        model = tg.load(v1.train.Saver().save(live, str(tmp_path / "model")), outputs=["y"])
    assert model(["c", "b", "a"])["y"].numpy().tolist() == [3, -1, 1]
    with pytest.raises(tg.Error, match="empty key"):
        model(["empty"])


def test_an_assignment_that_changes_the_shape(tmp_path):
    with tf.Graph().as_default():
        x, handle = v1.placeholder(tf.float32, [None]), v1.Variable([1.0], use_resource=True).handle
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=x)]):
            value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)
        compare(tmp_path, value * 2, {x: f32(3)}, {x: f32(2)})
