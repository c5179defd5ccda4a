"""Times 100 epochs of the example classifier's training loop: `python -m benchmarks.extraction`.

Every contender starts from the same weights on its device, takes the rate and the epoch count as run-time values, and
returns the loss and the new weights.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf

import tfgraph as tg
from benchmarks.timing import compare, format_seconds
from examples.classifier import Classifier

RATE, EPOCHS = 0.001, 100
Call = Callable[[], float]


def epoch(state: Any, images: Any, labels: Any, rate: Any, sigmoid: Any, xp: Any) -> Any:
    _, w1, b1, w2, b2 = state
    hidden = sigmoid(images @ w1 + b1)
    dz2 = sigmoid(hidden @ w2 + b2) - labels
    dz1 = dz2 @ xp.transpose(w2) * hidden * (1 - hidden)
    w1, b1 = w1 - xp.transpose(images) @ dz1 * rate, b1 - xp.sum(dz1, axis=0) * rate
    w2, b2 = w2 - xp.transpose(hidden) @ dz2 * rate, b2 - xp.sum(dz2, axis=0) * rate
    return xp.mean(dz2 * dz2), w1, b1, w2, b2


def with_tfgraph(arrays: list[np.ndarray]) -> Call:
    images, labels, *weights = map(tg.tensor, arrays)
    model = Classifier()

    def call() -> float:
        model.w1, model.b1, model.w2, model.b2 = weights
        return model.train(images, labels, RATE, EPOCHS)

    return call


def with_jax(arrays: list[np.ndarray]) -> Call:
    @jax.jit
    def train(rate: Any, epochs: Any, images: Any, labels: Any, *weights: Any) -> Any:
        def step(_: Any, state: Any) -> Any:
            return epoch(state, images, labels, rate, jax.nn.sigmoid, jnp)

        return jax.lax.fori_loop(0, epochs, step, (jnp.float32(0), *weights))

    given = jax.device_put(arrays)
    return lambda: float(jax.block_until_ready(train(RATE, EPOCHS, *given))[0])


class _TensorFlowNames:
    transpose, sum, mean = map(staticmethod, (tf.transpose, tf.reduce_sum, tf.reduce_mean))


def with_tensorflow(arrays: list[np.ndarray], jit_compile: bool) -> Call:
    @tf.function(jit_compile=jit_compile)
    def train(rate: Any, epochs: Any, images: Any, labels: Any, *weights: Any) -> Any:
        state = (tf.constant(0.0), *weights)
        for _ in tf.range(epochs):
            state = epoch(state, images, labels, rate, tf.sigmoid, _TensorFlowNames)
        return state

    given = list(map(tf.constant, (RATE, EPOCHS, *arrays)))
    return lambda: float(train(*given)[0])


def measure(batch: int) -> dict[str, float]:
    random = np.random.default_rng(0)
    weights = [0.05 * random.normal(size=shape) for shape in [(784, 30), (1, 30), (30, 10), (1, 10)]]
    data = [random.normal(size=(batch, 784)), np.eye(10)[random.integers(10, size=batch)]]
    arrays = [array.astype(np.float32) for array in (*data, *weights)]
    calls = {
        "tfgraph": with_tfgraph(arrays),
        "jax.lax.fori_loop": with_jax(arrays),
        "tf.function": with_tensorflow(arrays, jit_compile=False),
        "tf.function, XLA": with_tensorflow(arrays, jit_compile=True),
    }
    losses = [call() for call in calls.values()]
    np.testing.assert_allclose(losses, losses[-1], rtol=1e-3)
    return compare(calls, budget=3)


def main() -> None:
    for batch in (10, 1000):
        seconds = measure(batch)
        print(f"batch {batch:,}, {EPOCHS} epochs")
        for name, time in seconds.items():
            print(f"  {name:20}{format_seconds(time):>10}{time / seconds['tfgraph']:8.2f} x")


if __name__ == "__main__":
    main()
