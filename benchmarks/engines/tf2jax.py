"""tf2jax under `jax.jit`, with the weights as arguments that stay on the device."""

import jax
import numpy as np
import tensorflow as tf
import tf2jax

from benchmarks.engines import Runner
from benchmarks.engines.tensorflow import as_function
from benchmarks.workloads import Arrays, Workload


def load(workload: Workload) -> Runner:
    examples = list(workload.feeds().values())
    # Inference needs no gradients, and converting swish's fails.
    with tf2jax.override_config("convert_custom_gradient", False):
        function, weights = tf2jax.convert(tf.function(as_function(workload), autograph=False), *examples)
    weights = jax.device_put(weights)
    call = jax.jit(lambda weights, *inputs: function(weights, *inputs)[0])

    def run(feeds: Arrays) -> Arrays:
        return dict(zip(workload.outputs, map(np.asarray, call(weights, *feeds.values())), strict=True))

    return run
