"""The mutable state that interpreted code can reach, and the undoing of what a branch or a loop did to it."""

from __future__ import annotations

import collections
import dataclasses
import functools
import types
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tfgraph.frontend.extraction import attempt, origins
from tfgraph.frontend.extraction.source import Source
from tfgraph.frontend.extraction.values import ABSENT, Choice, Marker

WHOLE = Marker("whole")  # A list, a dict, a set or an array is one location, since its keys can change.


class Scope:
    """The variables of a call, a module or a class. They are its attributes, so they are merged as any others are."""


@dataclasses.dataclass(eq=False)
class Closure:
    """A function of the user's, as the interpreter sees it. Any other code may call it too.

    bindings: the scope that holds each variable of the enclosing functions.
    slot: where the guards find the real function, if it comes from outside.
    """

    source: Source
    bindings: dict[str, Scope]
    module: Scope
    defaults: dict[str, Any]
    slot: int | None = None

    def __post_init__(self) -> None:
        self.__name__ = self.__qualname__ = self.source.name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from tfgraph.frontend.extraction.calls import call

        return call(self, args, kwargs)


def is_instance(value: Any) -> bool:
    """Whether the interpreter looks after the object's attributes."""
    return isinstance(value, Scope) or origins.is_transparent(type(value))


def is_mutable(value: Any) -> bool:
    if isinstance(value, list | dict | set | np.ndarray):
        return True
    return is_instance(value) and not getattr(getattr(value, "__dataclass_params__", None), "frozen", False)


def attribute(holder: Any, name: Any) -> Any:
    """What an object itself holds under a name, whatever its class would make of it."""
    if not isinstance(holder, Scope) and isinstance(getattr(type(holder), name, None), types.MemberDescriptorType):
        return getattr(holder, name, ABSENT)
    return getattr(holder, "__dict__", {}).get(name, ABSENT)


def attributes(holder: Any) -> dict[Any, Any]:
    members = [] if isinstance(holder, Scope) else [item for c in type(holder).__mro__ for item in vars(c).items()]
    slots = [name for name, member in members if isinstance(member, types.MemberDescriptorType)]
    found = {name: getattr(holder, name) for name in slots if name != "__dict__" and hasattr(holder, name)}
    return found | getattr(holder, "__dict__", {})


def contents(holder: Any) -> dict[Any, Any] | None:
    """The values of an object's locations, if it has any."""
    if isinstance(holder, dict):
        return {WHOLE: tuple([part for item in holder.items() for part in item])}
    if isinstance(holder, list | set):
        return {WHOLE: tuple(holder)}
    if isinstance(holder, np.ndarray):
        return {WHOLE: holder.tobytes()} if holder.flags.writeable and holder.dtype != object else None
    return attributes(holder) if is_instance(holder) else None


def put(holder: Any, key: Any, value: Any) -> None:
    if key is not WHOLE:
        if isinstance(holder, Scope):
            vars(holder)[key] = value
        elif value is not ABSENT:
            object.__setattr__(holder, key, value)
        elif attribute(holder, key) is not ABSENT:
            object.__delattr__(holder, key)
    elif isinstance(holder, np.ndarray):
        holder[...] = np.frombuffer(value, holder.dtype).reshape(holder.shape)
    elif isinstance(holder, list):
        holder[:] = value
    else:
        holder.clear()
        holder.update(dict(zip(value[::2], value[1::2])) if isinstance(holder, dict) else value)


def empty_like(holder: Any) -> Any:
    """Calls no constructor, which may take other arguments or draw fresh weights."""
    if isinstance(holder, collections.defaultdict):
        return collections.defaultdict(holder.default_factory)
    return type(holder)() if type(holder).__module__ in ("builtins", "collections", "types") else _blank(type(holder))


def _blank(kind: Any) -> Any:
    return (object if origins.is_transparent(kind) else kind).__new__(kind)


def fill(holder: Any, parts: dict[Any, Any]) -> None:
    if isinstance(holder, list):
        holder += parts.values()
    elif isinstance(holder, dict):
        holder.update(parts)
    else:
        for name, part in parts.items():
            put(holder, name, part)


def is_same(key: Any, old: Any, new: Any) -> bool:
    if key is not WHOLE:
        return old is new
    return old == new if isinstance(old, bytes) else len(old) == len(new) and all(a is b for a, b in zip(old, new))


def has_changed(holder: Any, before: dict[Any, Any]) -> bool:
    after = contents(holder) or {}
    return before.keys() != after.keys() or not all(is_same(key, before[key], after[key]) for key in before)


class Change(NamedTuple):
    holder: Any
    key: Any
    old: Any
    new: Any


Changes = dict[tuple[int, Hashable], Change]


class Snapshot:
    """The contents of all that could be reached at one moment. It is complete while it is in `Attempt.snapshots`."""

    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}
        self.saved: dict[int, dict[Any, Any]] = {}
        now = attempt.current()
        self.add([*now.frames, *now.outside.holders()])

    def add(self, roots: Iterable[Any]) -> None:
        pending = list(roots)
        while pending:
            if id(value := pending.pop()) not in self.seen:
                self.seen[id(value)] = value
                if (found := contents(value)) is not None:
                    self.saved[id(value)] = found
                pending += _children(value, found)

    def reveal(self, holder: Any, key: Any, value: Any) -> None:
        """Notes what a location of an outside object has held all along."""
        self.saved[id(holder)][key] = value
        self.add([value])

    def is_old(self, value: Any) -> bool:
        return id(value) in self.seen

    def changes(self) -> Changes:
        found = {}
        for number, before in self.saved.items():
            holder = self.seen[number]
            after = contents(holder) or {}
            for key in before | after:
                old, new = before.get(key, ABSENT), after.get(key, ABSENT)
                if not is_same(key, old, new):
                    found[number, key] = Change(holder, key, old, new)
        return found

    def undo(self) -> Changes:
        changes = self.changes()
        for change in changes.values():
            put(change.holder, change.key, change.old)
        return changes


def _children(value: Any, found: dict[Any, Any] | None) -> Iterator[Any]:
    yield from (found or {}).values()
    if isinstance(value, tuple):
        yield from value
    elif isinstance(value, Choice):
        yield from value.options.values()
    elif isinstance(value, types.MethodType):
        yield from (value.__self__, value.__func__)
    elif isinstance(value, types.BuiltinMethodType):
        yield value.__self__
    elif isinstance(value, Closure):
        yield from (*value.bindings.values(), *value.defaults.values())
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
