"""Arithmetic that rounds as it is written, for formulas in which a last bit decides an integer.

Left alone, XLA fuses a product into the sum that follows, merges constants, and divides by multiplying.
"""

from typing import Any

from tfgraph.dialect import dtypes
from tfgraph.lowering import hlo
from tfgraph.lowering.hlo import Value


def rounded(x: Value) -> Value:
    """`x` itself, by a detour that no compiler sees through."""
    return hlo.where(hlo.isfinite(x), x, x + x)


def times(x: Any, y: Any) -> Value:
    return rounded(x * y)


def over(x: Any, y: Any) -> Value:
    """An error in the last bit of a float64 quotient cannot change how it rounds to a narrower type."""
    x, y = hlo.align(x, y)
    return rounded((x.astype(dtypes.float64) / y.astype(dtypes.float64)).astype(x.dtype))
