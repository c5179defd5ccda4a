"""Turns variables into SSA values, so that the ops between their reads and assignments can be one device function.

A variable that is never assigned becomes a weight. Any other is read once at the start of a function, carried through
its loops and branches, and assigned once at its end. A local one vanishes altogether. One whose handle is put
to any other use stays with the host.
"""

import math
from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect import Ints, builder, dtypes, structure
from tfgraph.dialect.builder import Symbol, build
from tfgraph.dialect.node import Node
from tfgraph.dialect.op import WHILE, blocks, name_of, node_of, producer, terminator, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import TensorType, type_of
from tfgraph.passes.driver import each_function, rewrite_program

HANDLE, LOCAL = "tfg.VarHandleOp", "tfg.LocalVariable"
READ, ASSIGN, IS_INITIALIZED = "tfg.ReadVariableOp", "tfg.AssignVariableOp", "tfg.VarIsInitializedOp"

Variable: TypeAlias = str | ir.Value  # A shared name, or the handle of a local variable.
Values = dict[Variable, ir.Value]


def promote_variables(program: Program) -> None:
    """Expects a program without calls."""
    with program.editing():
        users = [_users(function) for function in program.functions().values()]
        for name in [name for name in program.globals if any(name in found for found in users)]:
            _freeze(program, name, [op for found in users for op in found.get(name, ())])
    rewrite_program(program, _rotate)
    each_function(program, lambda function: _Promotion(function).run())


def _variable(handle: ir.Value) -> Variable | None:
    op = producer(handle)
    if op is None or name_of(op) not in (HANDLE, LOCAL):
        return None
    return handle if name_of(op) == LOCAL else _node(handle).values["shared_name"]


def variable_used_by(op: ir.OpView) -> str | None:
    """The shared name of the variable that the op reads or assigns."""
    variable = _variable(op.operands[0]) if name_of(op) in (READ, ASSIGN) else None
    return variable if isinstance(variable, str) else None


def _node(handle: ir.Value) -> Node:
    node = node_of(handle.owner)
    assert node
    return node


def _users(function: ir.OpView) -> dict[Variable, list[ir.OpView]]:
    users: dict[Variable, list[ir.OpView]] = defaultdict(list)
    for op in walk(body_of(function)):
        if name_of(op) in (HANDLE, LOCAL) and (variable := _variable(op.result)) is not None:
            users[variable] += [use.owner for use in op.result.uses]
    return users


def becomes_constant(dtype: np.dtype[Any], shape: Ints) -> bool:
    """Whether a variable that is never assigned is worth folding: a few integers may be a shape or a switch."""
    return dtype.kind in "biu" and math.prod(shape) <= 16


def _freeze(program: Program, name: str, users: list[ir.OpView]) -> None:
    value = program.globals[name]
    is_constant = all(name_of(op) in (READ, IS_INITIALIZED) for op in users)
    for op in users:
        if name_of(op) == IS_INITIALIZED or is_constant:
            dtype = type_of(op.result).dtype
            with builder.in_place_of(op):
                if name_of(op) == IS_INITIALIZED:
                    new = builder.constant(True)
                elif becomes_constant(value.dtype, value.shape):
                    new = builder.constant(value, dtype)
                else:
                    new = program.weight(name, value, dtype)
                    program.frozen.add(name)
            structure.replace(op, [new.ir])


def _is_access(op: ir.OpView) -> bool:
    """Whether the op reads or assigns a variable, rather than, say, storing its handle in another one."""
    return name_of(op) == READ or (name_of(op) == ASSIGN and type_of(op.operands[1]).dtype is not dtypes.resource)


class _Promotion:
    def __init__(self, function: ir.OpView) -> None:
        self.body = body_of(function)
        promoted = {variable: ops for variable, ops in _users(function).items() if all(map(_is_access, ops))}
        self.locals = [variable for variable in promoted if not isinstance(variable, str)]
        self.shared = {
            name: _node(ops[0].operands[0]) for name, ops in promoted.items() if isinstance(name, str) and ops
        }
        self.types = {variable: type_of(variable.owner.operands[0]) for variable in self.locals}
        self.types |= {
            name: TensorType(node.values["dtype"], node.values["shape"]) for name, node in self.shared.items()
        }
        self.first_values: Values = {}

    def run(self) -> None:
        if not self.types:
            return
        assigned: Values = {}
        self.block(self.body, assigned)
        with ir.InsertionPoint(terminator(self.body)):
            for variable, value in assigned.items():
                if isinstance(variable, str):
                    with value.location:
                        build("AssignVariableOp", self.handle(variable), Symbol(value))
        for handle in self.locals:
            handle.owner.erase()

    def handle(self, name: str) -> Symbol:
        return Symbol(builder.create(self.shared[name], [])[0])

    def accessed(self, op: ir.OpView) -> Variable | None:
        """The promoted variable that `op` creates, reads or assigns."""
        if name_of(op) not in (LOCAL, READ, ASSIGN):
            return None
        variable = _variable(op.result if name_of(op) == LOCAL else op.operands[0])
        return variable if variable in self.types else None

    def current(self, variable: Variable, assigned: Values, location: ir.Location) -> ir.Value:
        if variable in assigned:
            return assigned[variable]
        if variable not in self.first_values:
            with ir.InsertionPoint.at_block_begin(self.body), location:
                first = build("ReadVariableOp", self.handle(variable), dtype=self.types[variable].dtype)
            self.first_values[variable] = first.ir
        return self.first_values[variable]

    def block(self, block: ir.Block, assigned: Values) -> None:
        for op in list(block.operations):
            if len(op.regions):
                self.control(op, assigned)
            elif (variable := self.accessed(op)) is None:
                continue
            elif name_of(op) == READ:
                structure.replace(op, [self.current(variable, assigned, op.location)])
            else:
                assigned[variable] = op.operands[len(op.operands) - 1]
                if name_of(op) == ASSIGN:
                    op.erase()

    def control(self, op: ir.OpView, assigned: Values) -> None:
        is_loop = name_of(op) == WHILE
        written = self.written(blocks(op))
        types = [self.types[variable].to_mlir() for variable in written]
        for index, block in enumerate(blocks(op)):
            inside = dict(assigned)
            if is_loop:
                inside |= {variable: block.add_argument(type, op.location) for variable, type in zip(written, types)}
            self.block(block, inside)
            if written and (index or not is_loop):
                carried = [self.current(variable, inside, op.location) for variable in written]
                structure.set_yield(block, [*terminator(block).operands, *carried])
        if written:
            initial = [self.current(variable, assigned, op.location) for variable in written] if is_loop else []
            new = list(structure.recreate(op, [*op.operands, *initial], [r.type for r in op.results] + types).results)
            assigned.update(zip(written, new[-len(written) :]))
            structure.replace(op, new[: -len(written)])

    def written(self, regions: list[ir.Block]) -> list[Variable]:
        """The variables from outside that the regions assign."""
        ops = [op for block in regions for op in walk(block)]
        own = {op.result for op in ops if name_of(op) == LOCAL}
        variables = dict.fromkeys(self.accessed(op) for op in ops if name_of(op) == ASSIGN)
        return [variable for variable in variables if variable is not None and variable not in own]


def _rotate(loop: ir.OpView) -> bool:
    """A condition cannot yield state, so one that assigns moves to the end of the body, and to before the loop."""
    if name_of(loop) != WHILE or all(name_of(op) != ASSIGN for op in walk(blocks(loop)[0])):
        return False
    condition, body = blocks(loop)
    predicate = terminator(condition).operands[0].type
    after = list(terminator(body).operands)
    with ir.InsertionPoint(terminator(body)):
        again = structure.splice(condition, after)
    structure.set_yield(body, after + again)
    with ir.InsertionPoint(loop):
        initial = [*loop.operands, *structure.splice(condition, list(loop.operands))]
    body.add_argument(predicate, loop.location)
    structure.set_yield(condition, [condition.add_argument(predicate, loop.location)])
    for op in reversed(list(condition.operations)[:-1]):
        op.erase()
    new = structure.recreate(loop, initial, [*(result.type for result in loop.results), predicate])
    structure.replace(loop, list(new.results)[:-1])
    return True
