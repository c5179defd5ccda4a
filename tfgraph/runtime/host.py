"""Runs the host half of a partitioned function. Each op becomes a closure over a frame of numbered values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect.analysis import branch_index
from tfgraph.dialect.locations import blame, place
from tfgraph.dialect.op import CONST, GLOBAL, LAUNCH, WHILE, blocks, constant_value, is_static, name_of, node_of
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.errors import UnsupportedError
from tfgraph.passes.partition import outline
from tfgraph.passes.transfers import TO_DEVICE, TO_HOST
from tfgraph.runtime import profiling
from tfgraph.runtime.devices import Device, host_cpu
from tfgraph.runtime.executable import Executable
from tfgraph.runtime.host_op import HostOp

if TYPE_CHECKING:
    from tfgraph.runtime.session import Session


class Frame(list[Any]):
    """The values of one call."""

    transfers: int | None = None  # Since the last launch, if there has been one.


Step = Callable[[Frame, list[Any]], Sequence[Any]]


class HostProgram:
    def __init__(self, session: Session, program: Program, name: str, device: Device) -> None:
        self._session, self._program, self._device = session, program, device
        self._functions = program.functions()
        self._slots: dict[ir.Value, int] = {}
        self._constants: dict[int, Any] = {}
        self._body = self._block(body_of(self._functions[name]))
        self._blank = [self._constants.get(slot) for slot in range(len(self._slots))]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        return list(self._body(Frame(self._blank), list(arguments)))

    def _slots_of(self, values: Sequence[ir.Value]) -> list[int]:
        return [self._slots.setdefault(value, len(self._slots)) for value in values]

    def _block(self, block: ir.Block) -> Step:
        parameters = self._slots_of(block.arguments)
        *ops, end = block.operations
        steps = []
        for op in ops:
            if name_of(op) in (CONST, GLOBAL):
                self._constants[self._slots_of(op.results)[0]] = self._constant(op)
            else:
                steps.append((self._step(op), self._slots_of(op.operands), self._slots_of(op.results)))
        yielded = self._slots_of(end.operands)

        def run(frame: Frame, arguments: list[Any]) -> list[Any]:
            for slot, value in zip(parameters, arguments):
                frame[slot] = value
            for step, operands, results in steps:
                for slot, value in zip(results, step(frame, [frame[slot] for slot in operands])):
                    frame[slot] = value
            return [frame[slot] for slot in yielded]

        return run

    def _constant(self, op: ir.OpView) -> Any:
        return constant_value(op.result) if name_of(op) == CONST else self._program.globals[op.attributes["name"].value]

    def _step(self, op: ir.OpView) -> Step:
        name = name_of(op)
        if name == LAUNCH:
            return self._launch(op.attributes["callee"].value)
        if name in (TO_HOST, TO_DEVICE):
            return _transfer
        if name == WHILE:
            condition, body = map(self._block, blocks(op))
            return functools.partial(_loop, condition, body)
        if len(op.regions):
            branches = list(map(self._block, blocks(op)))
            return lambda frame, operands: branches[branch_index(name, np.asarray(operands[0]), len(branches))](
                frame, []
            )
        node = node_of(op)
        assert node
        if HostOp.can_run(node):
            return HostOp(
                node, place(op.location), [*map(type_of, op.operands)], [*map(type_of, op.results)], self._session.state
            )
        return self._compiled_for_host(op)

    def _launch(self, name: str) -> Step:
        session, program, device = self._session, self._program, self._device
        is_final = all(map(is_static, body_of(self._functions[name]).operations))

        @functools.cache
        def plan() -> Callable[[Sequence[Any]], list[Any]]:
            """Made at the first launch, because a branch that is never taken need not compile."""
            with session.compiling:
                if is_final:
                    return Executable(session, program.function(name), device)
                return session.specializing(program, name, device)

        def launch(frame: Frame, operands: list[Any]) -> list[Any]:
            if frame.transfers:
                profiling.count("transfers", frame.transfers)
            frame.transfers = 0
            return plan()(operands)

        return launch

    def _compiled_for_host(self, op: ir.OpView) -> Step:
        """An op that is marked for the host, but has no NumPy form, is compiled on its own for the CPU."""
        node = node_of(op)
        if node and node.on_host:
            raise blame(UnsupportedError("this op is not implemented for these types"), op)
        program = self._program.copy([])
        arguments = outline(program.module, "main", [op], list(op.results))
        positions = [list(op.operands).index(argument) for argument in arguments]
        function = self._session.specializing(program, "main", host_cpu())
        return lambda frame, operands: [np.asarray(x) for x in function([np.asarray(operands[i]) for i in positions])]


def _transfer(frame: Frame, operands: list[Any]) -> list[Any]:
    """The op that takes the value makes the copy, if the two sides do not share memory."""
    if frame.transfers is not None:
        frame.transfers += 1
    return operands


def _loop(condition: Step, body: Step, frame: Frame, state: Any) -> list[Any]:
    while np.asarray(condition(frame, state)[0]).item():
        state = body(frame, state)
    return state
