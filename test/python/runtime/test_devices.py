import os
import socket
import subprocess
import sys
from pathlib import Path

import on_devices
import pytest
import tensorflow as tf
from oracle import f32

ACROSS_PROCESSES = [name for name in on_devices.CHECKS if name not in ("results_stay_split", "one_device", "mistakes")]


class Classifier(tf.Module):
    def __init__(self):
        self.filter = tf.Variable(f32(3, 3, 3, 4) / 9, name="filter")
        self.kernel = tf.Variable(f32(144, 10) / 30, name="kernel")

    def logits(self, x):
        features = tf.nn.relu(tf.nn.conv2d(x, self.filter, 1, "SAME"))
        return tf.reshape(features, [-1, 144]) @ self.kernel

    @tf.function(input_signature=[tf.TensorSpec([None, 6, 6, 3])], autograph=False)
    def serve(self, x):
        return {"y": tf.nn.softmax(self.logits(x))}

    @tf.function(input_signature=[tf.TensorSpec([None, 6, 6, 3]), tf.TensorSpec([None], tf.int32)], autograph=False)
    def train(self, x, labels):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, self.logits(x)))
        for variable, gradient in zip(self.variables, tape.gradient(loss, self.variables)):
            variable.assign_sub(0.05 * gradient)
        return {"loss": loss}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("model"), Classifier()
    tf.saved_model.save(model, str(folder), {"serving_default": model.serve, "train": model.train})
    return folder


def outputs(*commands):
    """Runs `on_devices.py` once for each list of arguments, side by side."""
    environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    script = [sys.executable, Path(on_devices.__file__)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment}
    processes = [subprocess.Popen([*script, *command], **options) for command in commands]
    try:
        return [process.communicate(timeout=150)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def on_four_devices(folder):
    return outputs([folder, *on_devices.CHECKS])[0]


@pytest.fixture(scope="module")
def in_two_processes(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    return outputs(*([folder, *ACROSS_PROCESSES, port, rank] for rank in "01"))


@pytest.mark.parametrize("name", on_devices.CHECKS)
def test_four_devices(on_four_devices, name):
    assert f"passed {name}\n" in on_four_devices, on_four_devices


@pytest.mark.parametrize("name", ACROSS_PROCESSES)
def test_two_processes(in_two_processes, name):
    for output in in_two_processes:
        assert f"passed {name}\n" in output, output
