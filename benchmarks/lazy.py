"""Times the Python API: a builder's loop against `jax.jit`, and a lazy training step against eager frameworks.

python -m benchmarks.lazy
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf

import tfgraph as tg
from benchmarks.timing import compare, format_seconds

STEPS, SLICE = 100, (1, 1024, 1024)
STATE = (STEPS, *SLICE[1:])


def builder_loop(moving: bool) -> tg.Executable:
    """XLA's BM_WhileLoop, which writes the first slice each time. With `moving`, each step writes its own."""
    state = (tg.TensorSpec([], "int32"), tg.TensorSpec(STATE, "float32"))
    b = tg.Builder("condition")
    condition = b.build(b.parameter(0, state)[0] < STEPS)
    b = tg.Builder("body")
    i, x = b.parameter(0, state)
    body = b.build((i + 1, b.dynamic_update_slice(x, b.broadcast(1.0, SLICE), [i if moving else 0, 0, 0])))
    b = tg.Builder("while")
    return tg.Client.cpu().compile(b.build(b.while_(condition, body, (0, b.broadcast(0.0, STATE)))))


def jax_loop(moving: bool) -> Callable[[], Any]:
    def body(state: Any) -> Any:
        i, x = state
        return i + 1, jax.lax.dynamic_update_slice(x, jnp.ones(SLICE), (i if moving else 0, 0, 0))

    return jax.jit(lambda: jax.lax.while_loop(lambda state: state[0] < STEPS, body, (0, jnp.zeros(STATE))))


def while_loop(moving: bool) -> dict[str, float]:
    ours, theirs = builder_loop(moving), jax_loop(moving)
    calls = {"tfgraph": lambda: ours.execute()[1].numpy(), "jax.jit": lambda: np.asarray(theirs()[1])}
    assert np.array_equal(*(call() for call in calls.values()))
    return compare(calls, budget=2)


def trainer(library: Any, convert: Callable[..., Any], sigmoid: Any, total: Any, batch: int) -> Callable[[], float]:
    """A step of the 784-30-10 classifier that reads its loss, with a learning rate that changes each time."""
    random = np.random.default_rng(0)
    shapes = [(batch, 784), (batch, 10), (784, 30), (30,), (30, 10), (10,)]
    images, labels, w1, b1, w2, b2 = (convert(random.random(shape, np.float32) / 10) for shape in shapes)
    rate = 0.1 / batch

    def step() -> float:
        nonlocal w1, b1, w2, b2, rate
        hidden = sigmoid(images @ w1 + b1)
        dz2 = sigmoid(hidden @ w2 + b2) - labels
        dz1 = dz2 @ library.transpose(w2) * hidden * (1 - hidden)
        rate *= 0.9999
        w1, b1 = w1 - library.transpose(images) @ dz1 * rate, b1 - total(dz1, 0) * rate
        w2, b2 = w2 - library.transpose(hidden) @ dz2 * rate, b2 - total(dz2, 0) * rate
        return float(total(dz2 * dz2))

    return step


def training_step(batch: int) -> dict[str, float]:
    steps = {
        "tfgraph": trainer(tg, tg.tensor, tg.sigmoid, tg.sum, batch),
        "eager TensorFlow": trainer(tf, tf.constant, tf.sigmoid, tf.reduce_sum, batch),
        "un-jitted JAX": trainer(jnp, jnp.asarray, jax.nn.sigmoid, jnp.sum, batch),
    }
    losses = np.array([[step() for _ in range(5)] for step in steps.values()])
    assert np.allclose(losses, losses[1], rtol=1e-4), losses
    return compare(steps, budget=1)


def report(title: str, seconds: dict[str, float]) -> None:
    ours = seconds.pop("tfgraph")
    peers = [
        f"{name} {format_seconds(time)} (tfgraph takes {ours / time:.2f} of that)" for name, time in seconds.items()
    ]
    print(f"{title}: tfgraph {format_seconds(ours)}, {', '.join(peers)}")


def main() -> None:
    report("BM_WhileLoop", while_loop(moving=False))
    report("BM_WhileLoop, a slice for each step", while_loop(moving=True))
    for batch in (10, 1000):
        report(f"training step, batch {batch}", training_step(batch))


if __name__ == "__main__":
    main()
