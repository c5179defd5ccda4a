"""A function of a program, specialised for the shapes and the parameter values that arrive."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfgraph.dialect.program import Program
from tfgraph.passes import pipelines
from tfgraph.passes.partition import split
from tfgraph.passes.place import place
from tfgraph.passes.specialize import constant_arguments, specialize
from tfgraph.runtime.executable import Executable
from tfgraph.runtime.host import HostProgram

if TYPE_CHECKING:
    from tfgraph.runtime.session import Session

Plan = Callable[[Sequence[Any]], list[Any]]
KEPT_PLANS = 128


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

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        if self._by_value:
            key: Hashable = tuple([np.asarray(arguments[index]).tobytes() for index in self._by_value])
        else:
            key = tuple([argument.shape for argument in arguments])
        return (self._plans.get(key) or self._remember(key, arguments))(arguments)

    def _remember(self, key: Hashable, arguments: Sequence[Any]) -> Plan:
        with self._session.compiling:
            if key not in self._plans:
                if len(self._plans) >= KEPT_PLANS:
                    del self._plans[next(iter(self._plans))]
                self._plans[key] = self._plan(arguments)
            return self._plans[key]

    def _plan(self, arguments: Sequence[Any]) -> Plan:
        session, name = self._session, self._name
        values = {index: np.asarray(arguments[index]) for index in self._by_value}
        program = specialize(self._program, name, [argument.shape for argument in arguments], values)
        pipelines.settle(program)
        with program.editing():
            if needed := constant_arguments(program.function(name)):
                return Function(session, program, name, self._device, needed)
            if session.tuned:
                pipelines.tune(program, self._device.platform)
            function = program.function(name)
            if pipelines.is_device_function(function):
                return Executable(session, function, self._device)
            place(program)
            split(program)
            return HostProgram(session, program, name, self._device)
