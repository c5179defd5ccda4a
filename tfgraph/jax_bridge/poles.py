"""Sqrt, Rsqrt and Reciprocal. Where their slope is infinite, TensorFlow keeps a gradient of zero, and JAX gives NaN.

That takes a product of its own: `custom_vjp` could do it too, but would rule out forward mode.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from tfgraph.jax_bridge.translator import translates


def _product(change: Any, slope: Any) -> Any:
    return lax.select(change == 0, change, change * slope)


def _transpose(cotangent: Any, change: Any, slope: Any) -> list[Any]:
    cotangent = ad.instantiate_zeros(cotangent)
    if ad.is_undefined_primal(change):
        return [_times.bind(cotangent, slope), None]
    return [None, _times.bind(change, cotangent)]


def _batch(operands: Any, axes: Any) -> tuple[Any, int]:
    leading = (x[None] if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(operands, axes))
    return _times.bind(*jnp.broadcast_arrays(*leading)), 0


_times = Primitive("times_slope")
_times.def_impl(_product)
_times.def_abstract_eval(lambda change, slope: change)
mlir.register_lowering(_times, mlir.lower_fun(_product, multiple_results=False))
ad.defjvp(_times, lambda d, change, slope: _times.bind(d, slope), lambda d, change, slope: _times.bind(change, d))
ad.primitive_transposes[_times] = _transpose
batching.primitive_batchers[_times] = _batch


def _define(name: str, function: Callable[[Any], Any], slope: Callable[[Any], Any]) -> None:
    """`slope` takes the result."""
    guarded = jax.custom_jvp(lambda x: function(x))
    guarded.defjvps(lambda change, y, x: _times.bind(change, slope(y)))
    translates(name)(lambda op, x: guarded(x))


_define("sqrt", lax.sqrt, lambda y: 0.5 / y)
_define("rsqrt", lax.rsqrt, lambda y: -0.5 * y * y * y)
_define("jax.reciprocal", lambda x: 1 / x, lambda y: -y * y)
