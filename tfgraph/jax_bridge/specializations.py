"""What is made of a function for each set of shapes, and of the values of the arguments that are parameters."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from tfgraph.dialect import Array
from tfgraph.dialect.program import Program
from tfgraph.limits import limits
from tfgraph.passes import pipelines
from tfgraph.passes.specialize import constant_arguments, specialize

T = TypeVar("T")


class Specializations(Generic[T]):
    """
    make: takes a settled program.
    read: gives the value of an argument, by its position, or says why it cannot be a constant.
    """

    def __init__(
        self, program: Program, name: str, make: Callable[[Program], T], read: Callable[[int, Any], Array]
    ) -> None:
        self._program, self._name, self._make, self._read = program, name, make, read
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def __call__(self, arguments: Sequence[Any]) -> T:
        shapes = tuple(argument.shape for argument in arguments)
        values: dict[int, Array] = {}
        with self._lock:
            while True:
                key = (shapes, *(value.tobytes() for value in values.values()))
                if key not in self._known:
                    if len(self._known) >= limits.max_specializations:
                        del self._known[next(iter(self._known))]
                    self._known[key] = self._specialize(shapes, values)
                needed, made = self._known[key]
                if not needed:
                    return made
                values |= {index: self._read(index, arguments[index]) for index in needed}

    def _specialize(self, shapes: Sequence[Any], values: Mapping[int, Array]) -> tuple[list[int], T | None]:
        program = specialize(self._program, self._name, shapes, values)
        pipelines.settle(program)
        with program.editing():
            needed = constant_arguments(program.function(self._name))
            return needed, None if needed else self._make(program)
