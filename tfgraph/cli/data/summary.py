"""Tensors and tables for people to read."""

from collections.abc import Mapping, Sequence

import numpy as np

from tfgraph.cli.shell import printable
from tfgraph.dialect import Array, dtypes, shapes

SHOWN = 12  # A tensor with more elements is described instead.
WIDEST = 48  # A longer cell does not widen its column.


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max((len(cell) for cell in column if len(cell) <= WIDEST), default=0) for column in zip(*cells)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def tensors(arrays: Mapping[str, Array]) -> str:
    return columns([(n, f"{dtypes.as_dtype(a.dtype)} {shapes.show(a.shape)}", describe(a)) for n, a in arrays.items()])


def describe(array: Array) -> str:
    if array.size <= SHOWN:
        return _nested(array.tolist()) if array.size else "[]"
    start = f"[{', '.join(map(_nested, array.flat[:3].tolist()))}, ...]"
    if array.dtype.kind in "Oc":
        return start
    if array.dtype == bool:
        return f"{start}  {np.count_nonzero(array):,} of {array.size:,} true"
    values = array.astype(np.float64)
    if (missing := np.count_nonzero(np.isnan(values))) == array.size:
        return "all NaN"
    low, high = np.nanargmin(values), np.nanargmax(values)
    with np.errstate(all="ignore"):
        facts = [
            f"min {_nested(array.item(low))}",
            f"mean {np.nanmean(values):.6g}",
            f"max {_nested(array.item(high))}",
        ]
    where = shapes.show([int(index) for index in np.unravel_index(high, array.shape)])
    return f"{start}  {', '.join(facts)} at {where}" + f", {missing:,} NaN" * bool(missing)


def _nested(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_nested, value))}]"
    if isinstance(value, bytes):
        try:
            text = repr(value.decode()[:60])
        except UnicodeDecodeError:
            text = repr(value[:16])
        return text if len(value) <= 60 and text[0] != "b" else f"{text} ({len(value):,} bytes)"
    return str(value) if isinstance(value, int) else f"{value:.6g}"
