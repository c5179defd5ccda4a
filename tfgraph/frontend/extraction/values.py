"""What stands for a Python value that is known only at run time. Everything else is an ordinary Python object."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from tfgraph.dialect import DType, TensorType, dtypes
from tfgraph.frontend.cells import Staged
from tfgraph.frontend.dispatch import Weak
from tfgraph.frontend.extraction import attempt
from tfgraph.frontend.extraction.attempt import DATA, Sources
from tfgraph.frontend.tensor import Tensor

DTYPES: dict[type, DType] = {bool: dtypes.bool_, int: dtypes.int64, float: dtypes.float64}
OBJECT = TensorType(dtypes.variant, ())  # The type of a Python object on the host.
Formula = Callable[[Mapping[Hashable, int]], Any]


class Marker:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


ABSENT = Marker("absent")  # In place of a variable or an attribute that has no value.
LOST = Marker("lost")  # A variable that only some paths assign, and that is taken to be dead until it is read.
UNREAD = Marker("unread")  # A value that nothing will read on this path.


def _pinning(function: Any) -> Any:
    return lambda *operands: function(*map(constant, operands))


class Symbolic:
    """Code that is not interpreted sees the value as a constant, if it can be made one."""

    sources: Sources

    __bool__, __int__, __float__, __index__ = map(_pinning, (bool, int, float, operator.index))
    __hash__, __iter__, __str__ = map(_pinning, (hash, iter, str))
    __eq__, __ne__, __lt__, __gt__ = map(_pinning, (operator.eq, operator.ne, operator.lt, operator.gt))
    __le__, __ge__, __format__ = map(_pinning, (operator.le, operator.ge, format))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from tfgraph.frontend.extraction.calls import call

        return call(self, args, kwargs)

    def __deepcopy__(self, memo: Any) -> Symbolic:
        return self


class Scalar(Symbolic, Weak):
    """A Python `bool`, `int` or `float`, held by a tensor of rank 0.

    formula: its value in this call, given the iteration that each range loop is in.
    """

    def __init__(self, tensor: Tensor, sources: Sources, formula: Formula | None = None) -> None:
        self.tensor, self.sources, self.formula = tensor, sources, formula
        self.kind: type = {"b": bool, "i": int, "f": float}[tensor.dtype.kind]

    def as_tensor(self, dtype: DType | None) -> Tensor:
        return scalars.to_tensor(self, dtype)

    def example(self) -> Any:
        is_wide = self.kind is int and not self.sources.isdisjoint(attempt.current().outside.wide)
        return 2**32 if is_wide else self.kind()

    # The library's own functions compute with their arguments.
    def _arithmetic(function: Any) -> Any:
        def forward(self: Scalar, other: Any) -> Any:
            return scalars.binary(function, self, other) if is_number(other) else NotImplemented

        def reflected(self: Scalar, other: Any) -> Any:
            return scalars.binary(function, other, self) if is_number(other) else NotImplemented

        return forward, reflected

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __neg__(self) -> Any:
        return scalars.unary(operator.neg, self)


class Deferred(Symbolic, Weak):
    """Any Python value, as a pure call that the host makes wherever the value is used.

    is_live: it may be a mutable object, so what is computed from it is computed at once.
    """

    def __init__(self, function: Any, args: tuple[Any, ...], sources: Sources, is_live: bool = False) -> None:
        self.function, self.args, self.sources, self.is_live = function, args, sources, is_live

    def as_tensor(self, dtype: DType | None) -> Tensor:
        return host.to_tensor(self, dtype)

    def example(self) -> Any:
        return np.zeros((), host.likely_dtype(self).numpy)


class Array(Symbolic, Weak):
    """A NumPy array from outside, or one that is computed from such arrays before the program starts."""

    __dlpack__ = _pinning(lambda array: array.__dlpack__())

    def __init__(self, slot: int, example: Any) -> None:
        self.slot, self.dtype, self.shape, self.sources = slot, example.dtype, example.shape, DATA

    def as_tensor(self, dtype: DType | None) -> Tensor:
        return attempt.current().outside.array_as_tensor(self, dtype)

    def example(self) -> Any:
        return np.zeros((), self.dtype)


class Range(Symbolic):
    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step
        self.sources = sources_of(start, stop, step)


class Choice(Symbolic):
    """One of several values that have no common type, such as a tensor and None. The integer `tag` says which."""

    def __init__(self, tag: Scalar, options: Mapping[int, Any]) -> None:
        self.tag, self.options, self.sources = tag, options, tag.sources

    @staticmethod
    def of(tag: Scalar, options: Mapping[int, Any]) -> Any:
        first, *others = options.values()
        return first if all(other is first for other in others) else Choice(tag, options)

    def map(self, function: Callable[[Any], Any]) -> Any:
        """Applies a function that emits nothing."""
        return Choice.of(self.tag, {number: function(option) for number, option in self.options.items()})

    def without(self, excluded: Any) -> Any:
        """The value on a path where it is known not to be `excluded`."""
        return Choice.of(self.tag, {number: item for number, item in self.options.items() if item is not excluded})

    def holds(self, predicate: Callable[[Any], bool]) -> Any:
        numbers = [number for number, option in self.options.items() if predicate(option)]
        if len(numbers) in (0, len(self.options)):
            return bool(numbers)
        found = self.tag.tensor == numbers[0]
        for number in numbers[1:]:
            found |= self.tag.tensor == number
        return Scalar(found, self.sources)


def is_number(value: Any) -> bool:
    return type(value) in DTYPES or isinstance(value, Scalar)


def kind_of(number: Any) -> type:
    return number.kind if isinstance(number, Scalar) else type(number)


def sources_of(*values: Any) -> Sources:
    found = [DATA if isinstance(v, Tensor) else v.sources for v in values if isinstance(v, Tensor | Symbolic)]
    return frozenset().union(*found)


def loops_in(sources: Sources) -> Sources:
    return frozenset(source for source in sources - DATA if not isinstance(source, tuple))


def known_value(tensor: Tensor) -> Any:
    """The elements of a tensor that follows from constants alone, or None."""
    cell = tensor._cell
    return cell.known.value if isinstance(cell, Staged) else tensor.numpy()


def if_constant(value: Any) -> Any:
    """The value as a constant if it can be made one, and else the value itself."""
    if isinstance(value, Range):
        bounds = [if_constant(bound) for bound in (value.start, value.stop, value.step)]
        return value if sources_of(*bounds) else range(*bounds)
    if isinstance(value, Array):
        return attempt.current().outside.pin_array(value)
    if isinstance(value, Scalar):
        if value.formula and not loops_in(value.sources):
            attempt.current().outside.pin(value.sources)
            return value.formula({})
        if (known := known_value(value.tensor)) is not None:
            return known.item()
    if isinstance(value, Symbolic):
        attempt.prefer_static(value.sources)
    return value


def constant(value: Any) -> Any:
    if isinstance(value := if_constant(value), Symbolic):
        attempt.refuse(
            "a constant is needed here, but the value is known only when the function runs; "
            "use tensor ops on it, or move this code into a function marked @tfgraph.host"
        )
    return value


from tfgraph.frontend.extraction import host, scalars  # noqa: E402  (They need the names above.)
