"""Elementwise functions that have no operator."""

from collections.abc import Callable
from typing import Any

from tfgraph.dialect import DType, dtypes, shapes
from tfgraph.lowering.hlo.value import Value, align, elementwise, emit


def _function(name: str) -> Callable[..., Value]:
    return lambda *operands: elementwise(name, *operands)


exp, expm1, log, log1p = map(_function, ("exponential", "exponential_minus_one", "log", "log_plus_one"))
sqrt, rsqrt, tanh, logistic, sin, cos = map(_function, ("sqrt", "rsqrt", "tanh", "logistic", "sine", "cosine"))
floor, ceil, round_even, round_away = map(_function, ("floor", "ceil", "round_nearest_even", "round_nearest_afz"))
sign, maximum, minimum = map(_function, ("sign", "maximum", "minimum"))


def clamp(x: Value, low: Any, high: Any) -> Value:
    return minimum(maximum(x, low), high)


def where(condition: Value, x: Any, y: Any) -> Value:
    choices = align(x, y)
    shape: Any = shapes.broadcast(condition.shape, choices[0].shape)
    return emit("select", choices[0].dtype, shape, *(value.broadcast_to(shape) for value in (condition, *choices)))


def isfinite(x: Value) -> Value:
    if x.dtype.is_complex:
        return isfinite(real(x)) & isfinite(imag(x))
    return elementwise("is_finite", x, dtype=dtypes.bool_)


def isnan(x: Value) -> Value:
    return x != x


def trunc(x: Value) -> Value:
    return where(x < 0, ceil(x), floor(x))


def real(x: Value) -> Value:
    return elementwise("real", x, dtype=x.dtype.real) if x.dtype.is_complex else x


def imag(x: Value) -> Value:
    return elementwise("imag", x, dtype=x.dtype.real)


def complex_(real_part: Any, imaginary_part: Any) -> Value:
    parts = align(real_part, imaginary_part)
    return elementwise("complex", *parts, dtype=dtypes.complex64 if parts[0].dtype.bits == 32 else dtypes.complex128)


def conj(x: Value) -> Value:
    return complex_(real(x), -imag(x)) if x.dtype.is_complex else x


def bitcast(x: Value, dtype: DType) -> Value:
    """A narrower dtype adds a last dimension, and a wider one consumes it."""
    ratio = x.dtype.bits / dtype.bits
    return emit(
        "bitcast_convert", dtype, x.shape if ratio == 1 else (*x.shape, int(ratio)) if ratio > 1 else x.shape[:-1], x
    )


def widened(x: Value) -> Value:
    """16-bit floats as float32, in which TensorFlow accumulates them."""
    return x.astype(dtypes.float32) if x.dtype.is_float and x.dtype.bits == 16 else x
