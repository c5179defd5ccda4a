"""Elementwise mathematical functions, nearly all of which are one op of StableHLO or CHLO."""

import numpy as np

from tfgraph.lowering import Value, hlo, lowers

FUNCTIONS = {
    "Sign": "sign",
    "Floor": "floor",
    "Ceil": "ceil",
    "Sqrt": "sqrt",
    "Rsqrt": "rsqrt",
    "Exp": "exponential",
    "Expm1": "exponential_minus_one",
    "Log": "log",
    "Log1p": "log_plus_one",
    "Sigmoid": "logistic",
    "Sin": "sine",
    "Cos": "cosine",
    "Tan": "tan",
    "Atan2": "atan2",
    "Tanh": "tanh",
    "NextAfter": "chlo.next_after",
    "Erfinv": "chlo.erf_inv",
} | {
    name: f"chlo.{name.lower()}"
    for name in ("Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Erf", "Erfc", "Lgamma")
}

for name, function in FUNCTIONS.items():
    lowers(name)(lambda *operands, function=function: hlo.elementwise(function, *operands))

lowers("Real")(lambda x, /: hlo.real(x))
lowers("Imag")(lambda x, /: hlo.imag(x))
lowers("Conj")(lambda x, /: hlo.conj(x))
lowers("Complex")(lambda real, imag: hlo.complex_(real, imag))
lowers("Abs", on="cpu")(lambda x, /: abs(x))


@lowers("Abs", "ComplexAbs")
def absolute(x: Value, /) -> Value:
    """The product's derivative at zero is zero, as TensorFlow's is."""
    return x * hlo.sign(x) if x.dtype.is_float else abs(x)


@lowers("Digamma")
def digamma(x: Value, /) -> Value:
    return hlo.where(x == 0, -np.inf, hlo.elementwise("chlo.digamma", x))


@lowers("Angle")
def angle(x: Value, /) -> Value:
    return hlo.elementwise("atan2", hlo.imag(x), hlo.real(x))


@lowers("Round", "Rint")
def round_(x: Value, /) -> Value:
    return x if x.dtype.is_integer else hlo.round_even(x)
