"""Calls of tfgraph's own functions, which stage their ops by themselves."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

from tfgraph.frontend import dispatch
from tfgraph.frontend.extraction import attempt, control, failures, heap, host, scalars
from tfgraph.frontend.extraction.attempt import DATA, Refusal
from tfgraph.frontend.extraction.templates import parts_of, run_time_parts
from tfgraph.frontend.extraction.values import Array, Choice, Deferred, Range, Scalar, if_constant, loops_in, sources_of
from tfgraph.frontend.tensor import Tensor, type_of_tensor

MAX_WINDOWS = 1_000_000


def call(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Numbers are passed as run-time values. They become constants if the function, or a result's shape, needs that."""
    given = (tuple(args), kwargs)
    parts = run_time_parts(given)
    if (choice := next((part for part in parts if isinstance(part, Choice)), None)) is not None:
        return control.distribute(choice, lambda option: call(function, *substituted(given, choice, option)))
    numbers = [part for part in parts if isinstance(part, Scalar | Range) and not part.sources >= DATA]
    try:
        result = function(*map(scalars.settled, args), **kwargs)
    except Refusal:
        if any(isinstance(part, Deferred) for part in parts) and not any(map(_is_code, parts_of(given))):
            return host.evaluate(function, args, kwargs)  # It may be given a whole list that the host has built.
        raise
    except Exception:
        _make_constant(numbers)
        raise
    if _are_static(parts) and not _are_static(list(parts_of(result))):
        _make_constant([number for number in numbers if getattr(number, "kind", int) is int])
        if arrays := [part for part in parts if isinstance(part, Array) and part.dtype.kind in "iu"]:
            return call(function, *substituted(given, arrays[0], if_constant(arrays[0])))
    return result


def _is_code(value: Any) -> bool:
    return isinstance(value, heap.Closure)


def _make_constant(numbers: list[Any]) -> None:
    attempt.prefer_static(sources_of(*[number for number in numbers if getattr(number, "kind", int) is int]))
    attempt.prefer_static(sources_of(*numbers))


def _are_static(parts: Sequence[Any]) -> bool:
    is_known = not any(isinstance(part, Deferred) for part in parts)
    return is_known and all(type_of_tensor(part).is_static for part in parts if isinstance(part, Tensor))


def substituted(value: Any, old: Any, new: Any) -> Any:
    """The value with `new` in place of `old`. Only the containers that hold it are copied."""
    if value is old:
        return new
    if not any(part is old for part in parts_of(value)):
        return value
    if isinstance(value, slice):
        return slice(*substituted((value.start, value.stop, value.step), old, new))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [substituted(item, old, new) for item in value])
    made = heap.empty_like(value)
    for key, part in (heap.contents(value) or {}).items():
        heap.put(made, key, substituted(part, old, new))
    attempt.current().copies.append((made, heap.contents(made), old.sources))
    return made


def index(x: Tensor, key: Any) -> Tensor:
    """`x[key]`, where integers and the bounds of slices may be run-time numbers."""
    items = list(key) if isinstance(key, tuple) else [key]
    is_positional = x.shape is not None and not any(item is None or item is ... for item in items)
    for axis, item in enumerate(items):
        size = x.shape[axis] if is_positional and axis < len(x.shape) else None
        if isinstance(item, slice):
            if size is not None and (window := _window(x, axis, item)) is not None:
                x, items[axis] = window, slice(None)
            else:
                items[axis] = slice(*[_operand(if_constant(bound)) for bound in (item.start, item.stop, item.step)])
        else:
            if isinstance(item, Scalar) and size is not None and item.kind is int:
                is_inside = (item.tensor >= -size) & (item.tensor < size)
                failures.check(is_inside, item.sources, IndexError, f"the index is out of range for {size} elements")
            items[axis] = _operand(item)
    return call(operator.getitem, (x, tuple(items)), {})


def _operand(value: Any) -> Any:
    if isinstance(value, Deferred):
        return value.as_tensor(scalars.DTYPES[int])
    return value.tensor if isinstance(value := scalars.settled(value), Scalar) else value


def _window(x: Tensor, axis: int, item: slice) -> Tensor | None:
    """A slice that moves with the counters of loops, but has the same size in each iteration, such as a batch."""
    bounds = (item.start, item.stop)
    if item.step is not None or not all(isinstance(bound, Scalar) and bound.formula for bound in bounds):
        return None
    sources = sources_of(*bounds)
    if sources >= DATA or not (loops := list(loops_in(sources))) or not type_of_tensor(x).is_static:
        return None
    now = attempt.current()
    counts = [now.trip_counts[loop] for loop in loops]
    if any(count is None or loops_in(sources_of(count)) for count in counts):
        return None
    if math.prod(counts := list(map(if_constant, counts))) > MAX_WINDOWS:
        return None
    now.outside.pin(sources - set(loops))
    sizes = set()
    for counters in itertools.product(*map(range, counts)):
        start, stop = (bound.formula(dict(zip(loops, counters))) for bound in bounds)
        sizes.add(stop - start if 0 <= start <= stop <= x.shape[axis] else None)
    if len(sizes) != 1 or None in sizes:
        return None
    starts = [item.start.tensor if other == axis else 0 for other in range(x.ndim)]
    return dispatch.apply("XlaDynamicSlice", x, starts, (*x.shape[:axis], *sizes, *x.shape[axis + 1 :]))
