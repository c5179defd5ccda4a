"""The one generator of the process, from which every unseeded random op draws.

Its state is a key and the number of draws so far. Draw `n` takes its numbers from the Philox counter (0, n) onwards.
"""

import secrets
import threading

import numpy as np

from tfgraph.dialect import Array
from tfgraph.dialect.ops.random import GENERATOR
from tfgraph.runtime.state import Variable

VARIABLE = Variable(GENERATOR, stays_on_host=True)  # Sessions on any device share it.
LOCK = threading.RLock()  # A function that draws holds it from reading the variable until assigning it.


def seed(key: int) -> None:
    with LOCK:
        VARIABLE.value = np.array([key % 2**64, 0], np.uint64)


def take() -> tuple[Array, Array]:
    """The key and the counter of the next draw."""
    with LOCK:
        key, draws = VARIABLE.value.tolist()
        VARIABLE.value = np.array([key, draws + 1], np.uint64)
    return np.array([key], np.uint64), np.array([0, draws], np.uint64)


seed(secrets.randbits(64))
