"""A function of a program, specialised for the shapes and the parameter values that arrive."""

from __future__ import annotations

import operator
import sys
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfgraph.dialect import TensorType, shapes
from tfgraph.dialect.program import Program
from tfgraph.limits import limits
from tfgraph.passes import pipelines
from tfgraph.passes.specialize import constant_arguments, mode_flags, specialize
from tfgraph.runtime import pass_cache
from tfgraph.runtime.executable import Executable
from tfgraph.runtime.host import HostProgram

if TYPE_CHECKING:
    from tfgraph.runtime.session import Session

Plan = Callable[[Sequence[Any]], list[Any]]
WARN_AFTER = 10
_shape_of = operator.attrgetter("shape")


class RecompileWarning(UserWarning):
    """Changing shapes or parameter values have made tfgraph compile one function many times."""


class Function:
    """Takes and returns lists of NumPy arrays, device arrays and handles. Their dtypes must be the declared ones.

    by_value: the arguments whose values choose the plan, where their shapes have done so already.
    """

    def __init__(
        self, session: Session, program: Program, name: str, device: Any, by_value: Sequence[int] = ()
    ) -> None:
        self._session, self._program, self._name, self._device = session, program, name, device
        self._by_value = by_value
        self._plans: dict[Hashable, Plan] = {}
        self._made = 0

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        if self._by_value:
            key: Hashable = tuple([np.asarray(arguments[index]).tobytes() for index in self._by_value])
        else:
            key = tuple(map(_shape_of, arguments))
        return (self._plans.get(key) or self._remember(key, arguments))(arguments)

    def prepare(self, types: Sequence[TensorType]) -> None:
        self._remember(tuple([type.shape for type in types]), types)

    def _remember(self, key: Hashable, arguments: Sequence[Any]) -> Plan:
        with self._session.compiling:
            if key not in self._plans:
                plan = self._plan(arguments)
                if len(self._plans) >= limits.max_specializations:
                    del self._plans[next(iter(self._plans))]
                self._plans[key] = plan
                self._made += 1
                if self._made == WARN_AFTER:
                    self._warn(arguments)
            return self._plans[key]

    def _warn(self, arguments: Sequence[Any]) -> None:
        if self._by_value:
            cause = f"parameter values, now {[np.asarray(arguments[index]).tolist() for index in self._by_value]}"
        else:
            cause = f"shapes, now {', '.join(shapes.show(argument.shape) for argument in arguments)}"
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("tfgraph."):
            frame, level = frame.f_back, level + 1
        message = (
            f"a function has been compiled {WARN_AFTER} times because of changing {cause}; pad or group them into a few"
        )
        warnings.warn(message, RecompileWarning, stacklevel=level)

    def _plan(self, arguments: Sequence[Any]) -> Plan:
        session, name = self._session, self._name
        program, needed = specialized(self._program, name, arguments, self._by_value)
        if needed:
            return Function(session, program, name, self._device, needed)
        with program.editing():
            self._device.distribute(program, name)
            platform = self._device.platform if session.tuned else ""
            if pipelines.finish(program, name, platform, native=self._device.is_single):
                return HostProgram(session, program, name, self._device)
            return Executable(session, program.function(name), self._device)


def specialized(
    program: Program, name: str, arguments: Sequence[Any], by_value: Sequence[int] = ()
) -> tuple[Program, list[int]]:
    """A function settled for the shapes of its arguments and the values of some, and those whose values it lacks."""
    values = {index: np.asarray(arguments[index]) for index in by_value}
    program = specialize(program, name, [argument.shape for argument in arguments], values)
    pass_cache.settle(program)
    with program.editing():
        return program, constant_arguments(program.function(name)) or mode_flags(program.function(name))
