"""What becomes of a call. `origins` tells whose code the callee is."""

from __future__ import annotations

import collections
import copy
import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfgraph.frontend.extraction import attempt, control, host, library, origins, sharing
from tfgraph.frontend.extraction.attempt import DATA
from tfgraph.frontend.extraction.heap import Closure
from tfgraph.frontend.extraction.templates import parts_of, run_time_parts
from tfgraph.frontend.extraction.values import (
    Array,
    Choice,
    Deferred,
    Range,
    Symbolic,
    constant,
    if_constant,
    sources_of,
)

MAX_UNROLLED = 10_000

# These only rearrange their arguments, so tensors and run-time values can pass through them.
_SHALLOW = (list, tuple, zip, enumerate, reversed, iter, slice, super, types.SimpleNamespace, functools.partial)
_DEEP = (dict, set, frozenset, sorted, filter, functools.wraps, functools.update_wrapper)
_DEEP += (copy.copy, copy.deepcopy, collections.OrderedDict, collections.defaultdict)  # type: ignore[assignment]
_STORING = {"append", "insert", "get", "setdefault", "pop"}


def convert(function: Callable[..., Any]) -> Callable[..., Any]:
    """For tfgraph's code that calls a function of the user's: one whose control flow is extracted too."""
    if not attempt.is_active():
        return function
    return lambda *args, **kwargs: call(function, args, kwargs)


def call(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    outside = attempt.current().outside
    if isinstance(function, Closure):
        return statements.invoke(function, args, kwargs)
    if isinstance(function, Choice):
        return control.distribute(function, lambda option: call(option, args, kwargs))
    if isinstance(function, Symbolic):
        return host.effect(function, args, kwargs)
    if isinstance(function, types.MethodType):
        return call(function.__func__, [function.__self__, *args], kwargs)
    if isinstance(function, functools.partial):
        return call(function.func, [*function.args, *args], function.keywords | kwargs)
    if (result := overloads.apply(function, args, kwargs)) is not NotImplemented:
        return result
    if origins.is_generated(function):
        is_initializer = function.__name__ == "__init__"
        return objects.initialize_fields(*args, **kwargs) if is_initializer else pure(function, args, kwargs)
    if origins.is_users_function(function):
        return call(outside.root(function), args, kwargs)
    if isinstance(function, type) and origins.is_users_class(function):
        return objects.instantiate(function, args, kwargs)
    if method := objects.special(function, "__call__"):
        return call(method, args, kwargs)
    if not callable(function):
        raise TypeError(f"'{type(function).__name__}' object is not callable")
    if hasattr(type(function), "stage_call"):
        return function.stage_call(args, kwargs)
    if not origins.is_pure(function):
        return host.effect(function, args, kwargs)
    if origins.is_own(function):
        return library.call(function, args, kwargs)
    return _foreign(function, args, kwargs)


def call_method(value: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if isinstance(value, Choice):
        return control.distribute(value, lambda option: call_method(option, name, args, kwargs))
    if not isinstance(value, Symbolic):
        return call(objects.load(value, name), args, kwargs)
    if isinstance(value, Array) and name in (*sharing.MUTATING, "tofile", "dump"):
        attempt.current().outside.keep_on_host(value)
    if name in sharing.MUTATING and isinstance(value, Deferred) and not value.is_live:
        attempt.refuse(f"'{name}' would change a value that the host computes; use a function marked @tfgraph.host")
    method = functools.partial(_method, name)
    method.__name__ = name  # type: ignore[attr-defined]
    if isinstance(value, Deferred) and value.is_live:
        return host.effect(method, [value, *args], kwargs, may_write=name not in _STORING | sharing.RESIZING)
    return pure(method, [value, *args], kwargs)


def _method(name: str, value: Any, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(value, name)(*args, **kwargs)


def _foreign(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    outside = attempt.current().outside
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    is_container_method = isinstance(owner, list | dict | set | tuple)
    if is_container_method:
        if name in sharing.RESIZING and not isinstance(owner, dict):
            outside.keep_on_host(owner)
        outside.open(owner)
        if name in _STORING:
            return function(*args, **kwargs)
    if isinstance(owner, np.ndarray) and name in sharing.MUTATING and run_time_parts((args, kwargs)):
        host.move_to_host(owner)
        return function(*map(if_constant, args), **kwargs)
    is_exception = isinstance(function, type) and issubclass(function, BaseException)
    is_shallow = any(function is known for known in _SHALLOW)
    is_deep = any(function is known for known in _DEEP) or origins.module_of(function) in ("itertools", "dataclasses")
    is_named_tuple = isinstance(function, type) and issubclass(function, tuple)
    if not (is_container_method or is_shallow or is_deep or is_named_tuple or is_exception):
        return pure(function, args, kwargs)
    if is_exception or function in (slice, super, types.SimpleNamespace, functools.partial):
        return function(*args, **kwargs)
    if (choice := next((value for value in args if isinstance(value, Choice)), None)) is not None:
        return control.distribute(
            choice, lambda option: call(function, [option if v is choice else v for v in args], kwargs)
        )
    if any(isinstance(value, Deferred) for value in args):
        if is_container_method and name in sharing.MUTATING:
            outside.keep_on_host(owner)
            host.move_to_host(owner)
        elif not is_container_method and function in (list, tuple, sorted, dict, set, zip, enumerate):
            return host.evaluate(function, args, kwargs)
    if function is sorted and "key" not in kwargs:
        args = [list(operators.iterate(items)) for items in args]
        if sources_of(*run_time_parts(args)) >= DATA:
            return pure(function, args, kwargs)
    if not is_shallow:
        list(parts_of((args, kwargs)))  # This fills the mirrors.
    if function is reversed:
        args = [constant(value) if isinstance(value, Range) else value for value in args]
    iterables = [operators.iterate(v) if _has_own_iteration(v) else outside.open(v) for v in args]
    return function(*iterables, **kwargs)


def _has_own_iteration(value: Any) -> bool:
    return isinstance(value, Iterator | Array) or objects.special(value, "__iter__") is not None


def pure(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """A function of its arguments' values. It runs now if they are constants."""
    args = [list(operators.iterate(value)) if isinstance(value, Iterator) else scalars.settled(value) for value in args]
    if "out" in kwargs or getattr(function, "__name__", "") in ("copyto", "put", "place", "putmask", "fill_diagonal"):
        for target in (kwargs.get("out"), *args[:1]):
            attempt.current().outside.keep_on_host(target)
    if not run_time_parts((args, kwargs)):
        return function(*args, **kwargs)
    return host.evaluate(function, args, kwargs)


from tfgraph.frontend.extraction import objects, operators, overloads, scalars, statements  # noqa: E402  (They call back.)
