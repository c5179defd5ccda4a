"""The ops that hold gradients, and the rules that apply on the way to JAX.

A plain rule serves for gradients unless its derivative is not TensorFlow's, or is slow. The `jax.*` ops that are
emitted here are known only to `tfgraph.jax_bridge`.
"""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfgraph.dialect import DType, Node, TensorType, dtypes, foreign_hlo
from tfgraph.dialect.ops.core import FAULT_KINDS
from tfgraph.dialect.ops.normalization import BATCH_NORMS
from tfgraph.errors import Error, Place, UnsupportedError, require
from tfgraph.lowering import Value, hlo, lowers
from tfgraph.lowering.embedding import inline
from tfgraph.lowering.hlo.faults import Check, current_scope
from tfgraph.lowering.registry import JAX, PLAIN
from tfgraph.lowering.rules import casts, convolution, linalg, pooling

_RAISES = FAULT_KINDS | {"UnsupportedError": UnsupportedError}


@lowers("Gradient")
def gradient(args: list[Value], module: str, results: list[TensorType], forward: str) -> list[Value]:
    foreign_hlo.vet(foreign_hlo.parse(module))  # The op may have come from a file.
    values = inline(module, args)
    found = [TensorType(value.dtype, value.shape) for value in values]
    require(
        found == [TensorType(t.dtype.storage, t.shape) for t in results], "the module has other results than its op"
    )
    return values


@lowers("Gradient", on=JAX)
def gradient_again(args: list[Value], forward: str, count: int, results: list[TensorType]) -> list[Value]:
    return list(map(Value, hlo.create("jax.gradient", results, args, forward=forward, count=count).results))


def describe(checks: Sequence[Check]) -> str:
    """The attribute of a `CheckFlag`."""
    places = [dataclasses.astuple(check.place or Place()) for check in checks]
    return json.dumps([[c.message, c.raises.__name__, c.has_culprit, c.op, at] for c, at in zip(checks, places)])


@lowers("CheckFlag")
def check_flag(flag: Value, checks: str) -> list[Value]:
    scope = current_scope()
    scope.note(hlo.where(flag == 0, 0, flag + len(scope.checks)))
    try:
        for message, raises, has_culprit, op, place in json.loads(checks):
            scope.checks.append(Check(message, _RAISES.get(raises, Error), has_culprit, op, Place(*place)))
    except (TypeError, ValueError):
        raise Error("'checks' is not a list of checks") from None
    return []


def _marked(name: str, x: Value, *others: Value, **attrs: Any) -> Value:
    return hlo.emit(f"jax.{name}", x.dtype, x.shape, x, *others, **attrs)


@lowers("StopGradient", on=JAX)
def stopped(x: Value, /) -> Value:
    return _marked("stop_gradient", x)


@lowers("PreventGradient", on=JAX)
def prevented(x: Value, /, message: str) -> Value:
    return _marked("prevent_gradient", x, message=message)


def _with_gradient_of(value: Value, source: Value) -> Value:
    return _marked("with_gradient_of", stopped(value), source)


@lowers("Cast", on=JAX)
def truncating_cast(x: Value, /, SrcT: DType, DstT: DType, Truncate: bool) -> Value | None:
    if not Truncate or not (DstT.is_float or DstT.is_complex):
        return None
    return _with_gradient_of(casts.cast(x, SrcT, DstT, True), casts.cast(x, SrcT, DstT, False))


@lowers("Pow", on=JAX)
def power(x: Value, y: Value, /) -> Value | None:
    """Where the base has no logarithm, TensorFlow gives the exponent a gradient of zero."""
    return x ** hlo.where(x > 0, y, stopped(y)) if x.dtype.is_float and hlo.known(y) is None else None


@lowers("Xlogy", "Xlog1py", on=JAX)
def times_logarithm(x: Value, y: Value, /, node: Node) -> Value:
    """Where `x` is zero, `y` has no gradient, but `x` still has its own."""
    logarithm = hlo.log if node.name == "Xlogy" else hlo.log1p
    return _with_gradient_of(PLAIN[node.name](node, [x, y]), x * logarithm(hlo.where(x == 0, stopped(y), y)))


@lowers("Cholesky", on=JAX)
def cholesky(x: Value, /) -> Value:
    """Only the lower triangle is read, but TensorFlow shares the gradient between the two."""
    return linalg.cholesky(_with_gradient_of(x, (x + hlo.adjoint(x)) / 2))


@lowers("Softmax", on=JAX)
def softmax(logits: Value) -> Value:
    return _marked("softmax", hlo.widened(logits)).astype(logits.dtype)


@lowers("LogSoftmax", on=JAX)
def log_softmax(logits: Value) -> Value:
    return _marked("log_softmax", hlo.widened(logits)).astype(logits.dtype)


@lowers("SoftmaxCrossEntropyWithLogits", on=JAX)
def cross_entropy(features: Value, labels: Value) -> list[Value]:
    """TensorFlow's gradient is `softmax - labels`, even if the labels do not add up to one."""
    logits, wanted = hlo.align(hlo.widened(features), hlo.widened(labels))
    logarithms, residue = log_softmax(logits), softmax(logits) - wanted
    loss = (wanted * -logarithms).sum(1)
    linear = (stopped(residue) * logits - stopped(logarithms) * wanted).sum(1)
    total = stopped(wanted).sum(1)
    source = hlo.where(abs(total - 1) < 1e-6, loss, linear)
    return [x.astype(features.dtype) for x in (_with_gradient_of(loss, source), residue)]


@lowers(*BATCH_NORMS, on=JAX)
def batch_norm(*operands: Value, node: Node, results: list[TensorType]) -> list[Value]:
    """TensorFlow's fused op has no gradient by the moving statistics."""
    return PLAIN[node.name](node, [*operands[:3], *map(stopped, operands[3:])], results=results)


@lowers("TopKV2", on=JAX)
def top_k(x: Value, /, k: int, index_type: DType, results: list[TensorType]) -> list[Value] | None:
    if not x.dtype.is_float or not results[0].size:
        return None
    keys = _with_gradient_of(hlo.where(hlo.isnan(x), -np.nan, hlo.where(x == 0, 0, x)), x)
    op = hlo.create("chlo.top_k", [results[0], TensorType(dtypes.int32, results[0].shape)], [keys], k=k)
    return [Value(op.results[0]), Value(op.results[1]).astype(index_type)]


# On the CPU, XLA's gradients of a windowed maximum and of a grouped convolution take many times as long as these.
lowers("MaxPool", "MaxPoolV2", "MaxPool3D", on=JAX)(pooling.max_pool_as_shifts)
lowers("DepthwiseConv2dNative", on=JAX)(convolution.depthwise_as_shifts)
lowers("Conv2D", "Conv3D", on=JAX)(convolution.pointwise_as_dot)
