"""Times a step of gradient descent on a small CNN and on the encoder, against `tf.function` and `jax.jit`.

python -m benchmarks.training [cnn] [encoder]
"""

import math
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf

import tfgraph as tg
from benchmarks.keras_models import HEADS, TOKENS, VOCABULARY, WIDTH
from benchmarks.lazy import report
from benchmarks.timing import compare

RATE, CLASSES, LAYERS = 0.01, 10, 4
Params = dict[str, Any]
Step = Callable[[Params, Any, Any], tuple[Params, Any]]

# Each model is written once, against the functions that a user of each library would choose.
TFGRAPH = SimpleNamespace(
    convolve=lambda x, w: tg.nn.conv2d(x, w, padding="SAME"),
    pool=lambda x: tg.nn.max_pool(x, 2, 2, "VALID"),
    relu=tg.nn.relu,
    gelu=tg.nn.gelu,
    softmax=tg.nn.softmax,
    rsqrt=tg.ops.Rsqrt,
    mean=tg.mean,
    reshape=tg.reshape,
    einsum=tg.einsum,
    take=lambda table, ids: tg.ops.GatherV2(table, ids, 0),
    cross_entropy=tg.nn.sparse_softmax_cross_entropy_with_logits,
)
TENSORFLOW = SimpleNamespace(
    convolve=lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"),
    pool=lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"),
    relu=tf.nn.relu,
    gelu=tf.nn.gelu,
    softmax=tf.nn.softmax,
    rsqrt=tf.math.rsqrt,
    mean=tf.reduce_mean,
    reshape=tf.reshape,
    einsum=tf.einsum,
    take=tf.gather,
    cross_entropy=tf.nn.sparse_softmax_cross_entropy_with_logits,
)
JAX = SimpleNamespace(
    convolve=lambda x, w: jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC")),
    pool=lambda x: jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"),
    relu=jax.nn.relu,
    gelu=lambda x: jax.nn.gelu(x, approximate=False),
    softmax=jax.nn.softmax,
    rsqrt=jax.lax.rsqrt,
    mean=jnp.mean,
    reshape=jnp.reshape,
    einsum=jnp.einsum,
    take=lambda table, ids: table[ids],
    cross_entropy=lambda labels, logits: -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1),
)


def dense(p: Params, name: str, x: Any) -> Any:
    return x @ p[name] + p[name + ".bias"]


def cnn(ops: Any, p: Params, x: Any) -> Any:
    for name in ("first", "second"):
        x = ops.pool(ops.relu(ops.convolve(x, p[name]) + p[name + ".bias"]))
    return dense(p, "head", ops.relu(dense(p, "hidden", ops.reshape(x, [x.shape[0], -1]))))


def normalize(ops: Any, p: Params, name: str, x: Any) -> Any:
    centred = x - ops.mean(x, axis=-1, keepdims=True)
    return centred * ops.rsqrt(ops.mean(centred * centred, axis=-1, keepdims=True) + 1e-3) * p[name] + p[name + ".bias"]


def block(ops: Any, p: Params, name: str, x: Any) -> Any:
    heads = [-1, TOKENS, HEADS, WIDTH // HEADS]
    q, k, v = [ops.reshape(dense(p, name + part, x), heads) for part in ("query", "key", "value")]
    attention = ops.softmax(ops.einsum("bqhd,bkhd->bhqk", q, k) * (WIDTH // HEADS) ** -0.5)
    mixed = ops.reshape(ops.einsum("bhqk,bkhd->bqhd", attention, v), [-1, WIDTH])
    x = normalize(ops, p, name + "norm1", x + dense(p, name + "output", mixed))
    return normalize(ops, p, name + "norm2", x + dense(p, name + "down", ops.gelu(dense(p, name + "up", x))))


def encoder(ops: Any, p: Params, tokens: Any) -> Any:
    x = ops.reshape(ops.take(p["embedding"], tokens) + p["positions"], [-1, WIDTH])
    for name in [f"{layer}." for layer in range(LAYERS)]:
        x = block(ops, p, name, x)
    return dense(p, "head", ops.mean(ops.reshape(x, [-1, TOKENS, WIDTH]), axis=1))


def weights(random: np.random.Generator, shapes: dict[str, tuple[int, ...]]) -> Params:
    kernels = {name: random.normal(0, math.prod(shape[:-1]) ** -0.5, shape) for name, shape in shapes.items()}
    biases = {f"{name}.bias": np.zeros(shape[-1]) for name, shape in shapes.items()}
    return {name: value.astype(np.float32) for name, value in (kernels | biases).items()}


def cnn_problem(random: np.random.Generator) -> tuple[Any, Params, Any]:
    shapes = {"first": (3, 3, 1, 32), "second": (3, 3, 32, 64), "hidden": (7 * 7 * 64, 128), "head": (128, CLASSES)}
    return cnn, weights(random, shapes), random.random((32, 28, 28, 1), np.float32)


def encoder_problem(random: np.random.Generator) -> tuple[Any, Params, Any]:
    layer: dict[str, tuple[int, ...]] = dict.fromkeys(("query", "key", "value", "output"), (WIDTH, WIDTH))
    layer |= {"up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH), "norm1": (WIDTH,), "norm2": (WIDTH,)}
    shapes = {f"{number}.{name}": shape for number in range(LAYERS) for name, shape in layer.items()}
    tables = {"embedding": (VOCABULARY, WIDTH), "positions": (TOKENS, WIDTH)}
    params = weights(random, shapes | {"head": (WIDTH, CLASSES)})
    params |= {name: random.standard_normal(shape, np.float32) for name, shape in tables.items()}
    return encoder, params, random.integers(VOCABULARY, size=(8, TOKENS), dtype=np.int32)


def functional(ops: Any, value_and_grad: Any, model: Any) -> Step:
    def loss(params: Params, x: Any, labels: Any) -> Any:
        return ops.mean(ops.cross_entropy(labels, model(ops, params, x)))

    def step(params: Params, x: Any, labels: Any) -> tuple[Params, Any]:
        value, gradients = value_and_grad(loss)(params, x, labels)
        return {name: params[name] - RATE * gradients[name] for name in params}, value

    return step


def with_tape(model: Any, variables: Params) -> Step:
    """As TensorFlow is used: the variables are updated in place, and an embedding's sparsely."""

    @tf.function
    def step(x: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            value = tf.reduce_mean(TENSORFLOW.cross_entropy(labels, model(TENSORFLOW, variables, x)))
        for name, gradient in tape.gradient(value, variables).items():
            is_sparse = isinstance(gradient, tf.IndexedSlices)
            (variables[name].scatter_sub if is_sparse else variables[name].assign_sub)(tf.scalar_mul(RATE, gradient))
        return value

    return lambda params, x, labels: (params, step(x, labels))


def trainer(step: Step, convert: Callable[[Any], Any], params: Params, *batch: Any) -> Callable[[], float]:
    params, (x, labels) = {name: convert(value) for name, value in params.items()}, map(convert, batch)

    def train() -> float:
        nonlocal params
        params, loss = step(params, x, labels)
        return float(loss)

    return train


def training_step(problem: Callable[[np.random.Generator], Any]) -> dict[str, float]:
    model, params, x = problem(random := np.random.default_rng(0))
    given = (params, x, random.integers(CLASSES, size=len(x), dtype=np.int32))
    variables = {name: tf.Variable(value) for name, value in params.items()}
    steps = {
        "tfgraph": trainer(tg.function(functional(TFGRAPH, tg.value_and_grad, model)), tg.tensor, *given),
        "tf.function": trainer(with_tape(model, variables), tf.constant, *given),
        "jax.jit": trainer(jax.jit(functional(JAX, jax.value_and_grad, model)), jnp.asarray, *given),
    }
    losses = np.array([[step() for _ in range(3)] for step in steps.values()])
    assert np.allclose(losses, losses[1], rtol=1e-3), losses
    return compare(steps, budget=3)


PROBLEMS = {"cnn": cnn_problem, "encoder": encoder_problem}


def main() -> None:
    for name in sys.argv[1:] or PROBLEMS:
        report(f"training step, {name}", training_step(PROBLEMS[name]))


if __name__ == "__main__":
    main()
