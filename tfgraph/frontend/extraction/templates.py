"""Python values with holes, which the tensors of a running program fill."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfgraph.dialect import dtypes
from tfgraph.frontend.extraction import attempt, heap, origins
from tfgraph.frontend.extraction.heap import Closure
from tfgraph.frontend.extraction.values import ABSENT, Array, Choice, Deferred, Range, Scalar, Symbolic
from tfgraph.frontend.tensor import Tensor, from_runtime
from tfgraph.runtime.state import Handle

Builder = Callable[[Sequence[Any], dict[int, Any]], Any]  # Takes the leaves, and the objects that have been built.


class Box(Handle):
    """A Python object as the value of a variant."""

    def __init__(self, content: Any) -> None:
        self.content = content

    @staticmethod
    def tensor(content: Any) -> Tensor:
        return from_runtime(Box(content), dtypes.variant)

    @staticmethod
    def open(tensor: Tensor) -> Any:
        return tensor._cell.value.content


def parts_of(value: Any) -> Iterator[Any]:
    """The value and all that it holds. Mirrors are filled on the way."""
    outside, seen, pending = attempt.current().outside, set(), [value]
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        yield value
        if isinstance(value, list | tuple | set | dict):
            pending += reversed([*(outside.open(value).values() if isinstance(value, dict) else outside.open(value))])
        elif isinstance(value, slice):
            pending += [value.step, value.stop, value.start]
        elif heap.is_instance(value):
            pending += reversed(heap.attributes(outside.open(value)).values())


def run_time_parts(value: Any) -> list[Any]:
    return [part for part in parts_of(value) if isinstance(part, Tensor | Symbolic)]


class Template:
    """`is_real` says of a mirror whether it stands for the real object, rather than for a copy of what it holds now."""

    def __init__(self, value: Any, is_real: Callable[[Any], object]) -> None:
        self.leaves: list[Tensor] = []
        self._is_real = is_real
        self._builders: dict[int, tuple[Any, Builder]] = {}
        self._build = self._builder(value)
        del self._builders, self._is_real

    def fill(self, leaves: Sequence[Any]) -> Any:
        return self._build(leaves, {})

    def _builder(self, value: Any) -> Builder:
        if origins.is_plain(value):
            return lambda leaves, built: value
        if (key := id(value)) not in self._builders:
            made: list[Builder] = []
            self._builders[key] = value, lambda leaves, built: built[key] if key in built else made[0](leaves, built)
            made.append(self._new_builder(value, key))
        return self._builders[key][1]

    def _outside(self, slot: int) -> Builder:
        return self._applying(Box.open, attempt.current().outside.box(slot))

    def _applying(self, function: Callable[..., Any], *args: Any, key: int | None = None) -> Builder:
        builders = list(map(self._builder, args))

        def build(leaves: Sequence[Any], built: dict[int, Any]) -> Any:
            value = function(*[builder(leaves, built) for builder in builders])
            return value if key is None else built.setdefault(key, value)

        return build

    def _new_builder(self, value: Any, key: int) -> Builder:
        outside = attempt.current().outside
        if isinstance(value, Tensor):
            index = len(self.leaves)
            self.leaves.append(value)
            return lambda leaves, built: leaves[index]
        if isinstance(value, Scalar):
            return self._applying(_item, value.tensor)
        if isinstance(value, Deferred):
            return self._applying(value.function, *value.args, key=key)
        if isinstance(value, Range | slice):
            return self._applying(slice if type(value) is slice else range, value.start, value.stop, value.step)
        if isinstance(value, Choice):
            tag, options = self._builder(value.tag), {n: self._builder(item) for n, item in value.options.items()}
            return lambda leaves, built: options[int(tag(leaves, built))](leaves, built)
        if isinstance(value, Array | Closure) and value.slot is not None:
            return self._outside(value.slot)
        if (mirror := outside.mirror_of(value)) and self._is_real(value):
            return self._outside(mirror.slot)
        if isinstance(value, Closure | Iterator):
            what = f"function '{value.source.name}'" if isinstance(value, Closure) else "iterator"
            attempt.refuse(f"the {what} was made inside the decorated function, and cannot leave it; make it outside")
        if isinstance(value, types.MethodType):
            return self._applying(types.MethodType, value.__func__, value.__self__)
        if isinstance(value, functools.partial):
            return self._applying(_partial, value.func, value.args, value.keywords)
        if isinstance(value, tuple):
            return self._applying(functools.partial(_tuple, type(value)), *value)
        if isinstance(value, np.ndarray):
            return self._applying(value.copy().copy, key=key)
        if (contents := heap.contents(outside.open(value))) is None:
            return lambda leaves, built: value
        return self._mutable(
            heap.empty_like(value), {name: self._builder(part) for name, part in contents.items()}, key
        )

    @staticmethod
    def _mutable(like: Any, builders: dict[Any, Builder], key: int) -> Builder:
        def build(leaves: Sequence[Any], built: dict[int, Any]) -> Any:
            made = built[key] = heap.empty_like(like)
            for name, builder in builders.items():
                if (part := builder(leaves, built)) is not ABSENT:
                    heap.put(made, name, part)
            return made

        return build


def _item(tensor: Tensor) -> Any:
    """In a trace, a number that depends on the inputs can only stay a tensor."""
    cell = tensor._cell
    return tensor if cell.region else np.asarray(cell.value).item()


def _tuple(kind: type, *items: Any) -> Any:
    return tuple.__new__(kind, items)


def _partial(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return functools.partial(function, *args, **keywords)
