"""A program that is ready to run on a device. Every front end executes through it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfgraph.dialect import TensorType, dtypes
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.op import effect_of
from tfgraph.dialect.program import INITIALIZER, Program
from tfgraph.dialect.structure import body_of
from tfgraph.runtime import generator, pass_cache
from tfgraph.runtime.devices import Device, HostCpu, find_device
from tfgraph.runtime.function import Function, Plan
from tfgraph.runtime.state import State


class Session:
    """Takes over `program`, brings it to its plain form, and runs its initialisers.

    state: for a program that shares variables and other resources with others.
    tuned: whether rewrites for speed apply.
    """

    def __init__(
        self,
        program: Program,
        device: Any = None,
        log_dir: Path | None = None,
        state: State | None = None,
        tuned: bool = True,
    ) -> None:
        pass_cache.prepare(program)
        self.program, self.tuned = program, tuned
        self.device = find_device(device)
        self.state = state or State(program, log_dir)
        self.compiling = threading.RLock()  # An MLIR context serves one thread at a time.
        self._writing = threading.RLock()
        self._weights: dict[tuple[str, Any], Any] = {}
        for name, function in program.functions().items():
            if INITIALIZER in function.attributes:
                self.function(name)([])

    def function(self, name: str = "main", expected: Sequence[TensorType] | None = None) -> Plan:
        """Calls run side by side, unless the function changes state. For `expected` arguments, it is compiled now."""
        function = self.specializing(self.program, name, self.device)
        if expected is not None:
            function.prepare(expected)
        with self.compiling, self.program.editing():
            ops = list(body_of(self.program.function(name)).operations)[:-1]
            if all(effect_of(op) is not Effect.WRITE for op in ops):
                return function
            drawing = generator.lock_for(self.program.function(name))

        def exclusively(arguments: Any) -> list[Any]:
            with self._writing, drawing:
                return function(arguments)

        return exclusively

    def specializing(self, program: Program, name: str, device: Device) -> Function:
        return Function(self, program, name, device)

    def weight(self, name: str, device: Device) -> Any:
        """A global on a device. Where memory is shared, the program then keeps a view of it, and no second copy."""
        if (name, device) not in self._weights:
            value = self.program.globals[name]
            type = TensorType(dtypes.as_dtype(value.dtype), value.shape)
            self._weights[name, device] = buffer = device.uploader(type)(value)
            if isinstance(device, HostCpu):
                self.program.globals[name] = device.downloader(type)(buffer)
        return self._weights[name, device]
