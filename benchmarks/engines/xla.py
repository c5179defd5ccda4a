"""TensorFlow with `jit_compile=True`."""

import tensorflow as tf

from benchmarks.engines import Runner
from benchmarks.engines.tensorflow import as_function, runner
from benchmarks.workloads import Workload


def load(workload: Workload) -> Runner:
    return runner(workload, tf.function(as_function(workload), jit_compile=True, autograph=False))
