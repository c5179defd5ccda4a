"""Operators, truth, subscripts and iteration, on any mixture of tensors, run-time values and Python objects."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfgraph.dialect import dtypes
from tfgraph.frontend.extraction import attempt, calls, control, failures, guards, heap, host, library, objects, scalars
from tfgraph.frontend.extraction.attempt import DATA
from tfgraph.frontend.extraction.templates import run_time_parts
from tfgraph.frontend.extraction.values import (
    ABSENT,
    Array,
    Choice,
    Deferred,
    Scalar,
    Symbolic,
    constant,
    if_constant,
    is_number,
    known_value,
)
from tfgraph.frontend.tensor import Tensor, type_of_tensor

_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def _name(function: Any) -> str:
    return function.__name__.rstrip("_")


def binary(function: Any, a: Any, b: Any) -> Any:
    if is_number(a) and is_number(b):
        return scalars.binary(function, a, b) if Scalar in (type(a), type(b)) else function(a, b)
    if isinstance(a, Choice):
        return control.distribute(a, lambda option: binary(function, option, b))
    if isinstance(b, Choice):
        return control.distribute(b, lambda option: binary(function, a, option))
    name = _name(function)
    reflected = f"__{_MIRRORED.get(name, 'r' + name)}__"
    methods = [(objects.special(a, f"__{name}__"), b), (objects.special(b, reflected), a)]
    for method, other in reversed(methods) if _overrides(b, a, reflected) else methods:
        if method and (result := calls.call(method, [other], {})) is not NotImplemented:
            return result
    if name == "ne" and objects.special(a, "__eq__"):
        return unary(operator.not_, binary(operator.eq, a, b))
    if isinstance(a, Tensor) or (isinstance(b, Tensor) and not isinstance(a, str)):
        if isinstance(a, Symbolic) and name in _MIRRORED:
            function, a, b = getattr(operator, _MIRRORED[name]), b, a
        return library.call(function, (a, b), {})
    is_joining = name not in _MIRRORED and any(isinstance(side, list | tuple | dict | set) for side in (a, b))
    if is_joining and not any(isinstance(side, str | Deferred | Array | np.ndarray) for side in (a, b)):
        return function(*[constant(attempt.current().outside.open(side)) for side in (a, b)])
    return calls.pure(function, [a, b], {})


def _overrides(b: Any, a: Any, method: str) -> bool:
    """A subclass with a reflected method of its own is asked first, even on the right."""
    return isinstance(b, type(a)) and getattr(type(b), method, None) is not getattr(type(a), method, None)


def in_place(function: Any, a: Any, b: Any) -> Any:
    """`a += b` and its like, where `function` is the plain operator."""
    now, name = attempt.current(), _name(function)
    if isinstance(a, Choice):
        return control.distribute(a, lambda option: in_place(function, option, b))
    if (method := objects.special(a, f"__i{name}__")) and (result := calls.call(method, [b], {})) is not NotImplemented:
        return result
    if not isinstance(b, Tensor) and (source := now.outside.input_of(a)) and source.convert:
        now.outside.keep_arrays()
    updating = getattr(operator, f"i{name}")
    if isinstance(a, list) and name == "add":
        calls.call(a.extend, [b], {})
        return a
    if isinstance(a, list | dict | set):
        return updating(now.outside.open(a), constant(now.outside.open(b)))
    if isinstance(a, Array | Deferred | np.ndarray) and not isinstance(b, Tensor):
        if isinstance(a, np.ndarray):
            return updating(a, constant(b))
        if isinstance(a, Array) and a.shape:
            now.outside.keep_on_host(a)
        if isinstance(a, Deferred) and a.is_live:
            return host.effect(updating, [a, b], {}, may_write=False)
    return binary(function, a, b)


def unary(function: Any, a: Any) -> Any:
    if function is operator.not_:
        a = truth(a)
    if isinstance(a, Scalar):
        return scalars.unary(function, a)
    if isinstance(a, Choice):
        return control.distribute(a, functools.partial(unary, function))
    if method := objects.special(a, f"__{_name(function)}__"):
        return calls.call(method, [], {})
    return function(a) if isinstance(a, Tensor) else calls.pure(function, [a], {})


def item(x: Tensor) -> Any:
    """`x.item()`."""
    dtype = type_of_tensor(x).dtype
    if x.size not in (1, None):
        return x.item()
    is_real = dtype.is_float or dtype.is_integer or dtype is dtypes.bool_
    return scalars.from_tensor(x) if is_real else Deferred(Tensor.item, (x,), DATA)


def truth(value: Any) -> Any:
    """A bool, or a `Scalar` of one."""
    if isinstance(value, Tensor):
        if known_value(value) is not None or value.size not in (1, None):
            return bool(value)
        return truth(item(value if value.dtype.kind in "bO" else value != 0))
    if isinstance(value, Scalar):
        return scalars.unary(bool, value)
    if isinstance(value, Choice):
        return control.distribute(value, truth)
    if isinstance(value, Deferred | Array):
        return host.to_number(value, bool, bool)
    if method := objects.special(value, "__bool__") or objects.special(value, "__len__"):
        return truth(calls.call(method, [], {}))
    return bool(value if heap.is_instance(value) else attempt.current().outside.open(value))


def identical(a: Any, b: Any) -> Any:
    """`a is b`."""
    outside = attempt.current().outside
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Choice) and one is not other:
            if isinstance(other, Symbolic):
                return control.distribute(one, functools.partial(identical, other))
            return one.holds(lambda option, other=other: option is other)  # type: ignore[misc]
        if isinstance(one, Deferred) and one is not other:
            if other is None and one.function is host.Box.open and outside.input_of(one.args[0]):
                return False
            return truth(Deferred(operator.is_, (one, other), one.sources))
        if isinstance(one, Scalar) and one.kind is bool and isinstance(other, bool):
            return scalars.binary(operator.eq, one, other)
    if (first := outside.input_of(a)) and (second := outside.input_of(b)):
        slots = first.slot, second.slot
        return outside.derive(lambda found: guards.are_same(found, slots), "is")
    return a is b


def contains(container: Any, value: Any) -> Any:
    """`value in container`."""
    if isinstance(container, Choice):
        return control.distribute(container, lambda option: contains(option, value))
    if method := objects.special(container, "__contains__"):
        return truth(calls.call(method, [value], {}))
    if isinstance(container, Tensor):
        return truth(binary(operator.eq, container, value).any())
    if isinstance(container, Symbolic | str) or (isinstance(container, range) and isinstance(value, Symbolic)):
        return truth(calls.pure(operator.contains, [container, value], {}))
    attempt.current().outside.open(container)
    if isinstance(container, dict | set | frozenset | range) and not isinstance(value, Symbolic):
        return value in container
    found: Any = False
    for candidate in iterate(container):
        is_equal = candidate is value or truth(binary(operator.eq, candidate, value))
        if (found := scalars.select(found, True, is_equal)) is True:
            break
    return found


def get_item(container: Any, key: Any) -> Any:
    if isinstance(container, Choice):
        return control.distribute(container, lambda option: get_item(option, key))
    if isinstance(container, Tensor):
        return library.index(container, key)
    if method := objects.special(container, "__getitem__"):
        return calls.call(method, [key], {})
    if isinstance(container, Symbolic | np.ndarray):
        if not isinstance(container, Deferred):
            for part in run_time_parts(key):
                if isinstance(part, Scalar) and attempt.current().outside.input_of(part.tensor) is None:
                    attempt.prefer_static(part.sources)
        return calls.pure(operator.getitem, [container, key], {})
    attempt.current().outside.open(container)
    if isinstance(key, Choice):
        return control.distribute(key, functools.partial(get_item, container))
    if isinstance(key, Tensor) and isinstance(container, list | tuple) and key.dtype.kind in "iu":
        key = item(key)
    if isinstance(key := if_constant(key), Scalar) and isinstance(container, list | tuple) and key.kind is not float:
        size, position = len(container), scalars.held_by(key, int)
        message = f"{type(container).__name__} index out of range"
        failures.check((position >= -size) & (position < size), key.sources, IndexError, message)
        return Choice.of(Scalar(position % size, key.sources), dict(enumerate(container))) if size else container[0]
    return container[key]


def set_item(container: Any, key: Any, value: Any) -> None:
    """Assigns an item or, with `ABSENT`, deletes it."""
    outside = attempt.current().outside
    function: Any = operator.delitem if value is ABSENT else operator.setitem
    given = [key] if value is ABSENT else [key, value]
    if isinstance(container, Choice):
        control.distribute(container, lambda option: set_item(option, key, value))
    elif method := objects.special(container, f"__{function.__name__}__"):
        calls.call(method, given, {})
    elif isinstance(container, Deferred | Array):
        outside.keep_on_host(container)
        if not getattr(container, "is_live", False):
            attempt.refuse(
                "this array is computed on the host, and cannot be changed here; use a @tfgraph.host function"
            )
        host.effect(function, [container, *given], {}, may_write=False)
    elif isinstance(container, np.ndarray) and run_time_parts(given):
        host.move_to_host(container)
        function(container, *map(constant, given))
    else:
        mirror = outside.mirror_of(container)
        if mirror and isinstance(key, Symbolic) and (not mirror.known or key.sources >= DATA):
            outside.keep_on_host(container)
        function(outside.open(container), *[constant(key), value][: len(given)])


def iterate(value: Any) -> Iterator[Any]:
    """The items, one by one. Their number must be known."""
    now = attempt.current()
    if method := objects.special(value, "__iter__"):
        value = calls.call(method, [], {})
    if step := objects.special(value, "__next__"):
        return _until(StopIteration, lambda count: calls.call(step, [], {}))
    if objects.special(value, "__getitem__") and not hasattr(value, "__iter__"):
        return _until(IndexError, functools.partial(get_item, value))
    if isinstance(value, Array):
        return (get_item(value, row) for row in range(value.shape[0]))
    if isinstance(value, Iterator) and now.regions and now.snapshots[-1].is_old(value):
        attempt.prefer_static(now.regions[-1])
        attempt.refuse("an iterator cannot be advanced in a branch or a loop that depends on tensors; index a list")
    return iter(constant(now.outside.open(value)))


def _until(end: type[Exception], get: Any) -> Iterator[Any]:
    for count in range(calls.MAX_UNROLLED):
        try:
            yield get(count)
        except end:
            return
    attempt.refuse(f"the iterator has more than {calls.MAX_UNROLLED:,} items; loop over a range or a tensor")
