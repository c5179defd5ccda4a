"""Turns variables into SSA values, so that the ops between their reads and assignments can be one device function.

A variable that is never assigned becomes a weight. Any other is read once at the start of a function, carried through
its loops and branches, and assigned once at its end. One whose handle is put to any other use stays with the host.
"""

from collections import defaultdict

from jaxlib.mlir import ir

from tfgraph.dialect import builder, dtypes, structure
from tfgraph.dialect.builder import Symbol, build
from tfgraph.dialect.node import Node
from tfgraph.dialect.op import WHILE, blocks, name_of, node_of, producer, terminator, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import TensorType, type_of
from tfgraph.passes.driver import each_function

HANDLE, READ, ASSIGN, IS_INITIALIZED = (
    "tfg.VarHandleOp",
    "tfg.ReadVariableOp",
    "tfg.AssignVariableOp",
    "tfg.VarIsInitializedOp",
)


def promote_variables(program: Program) -> None:
    """Expects a program without calls."""
    with program.editing():
        users = [_users(function) for function in program.functions().values()]
        for name in program.globals.keys() & {name for found in users for name in found}:
            _freeze(program, name, [op for found in users for op in found.get(name, ())])
    each_function(program, lambda function: _Promotion(function).run())


def _users(function: ir.OpView) -> dict[str, list[ir.OpView]]:
    users = defaultdict(list)
    for op in walk(body_of(function)):
        if name_of(op) == HANDLE:
            users[_handle(op.result).values["shared_name"]] += [use.owner for use in op.result.uses]
    return users


def _handle(value: ir.Value) -> Node:
    node = node_of(value.owner)
    assert node
    return node


def _freeze(program: Program, name: str, users: list[ir.OpView]) -> None:
    value = program.globals[name]
    is_constant = all(name_of(op) in (READ, IS_INITIALIZED) for op in users)
    for op in users:
        if name_of(op) == IS_INITIALIZED or is_constant:
            dtype = type_of(op.result).dtype
            with builder.in_place_of(op):
                if name_of(op) == IS_INITIALIZED:
                    new = builder.constant(True)
                elif value.size <= 16 and (dtype.is_integer or dtype is dtypes.bool_):  # It may be a shape or a switch.
                    new = builder.constant(value, dtype)
                else:
                    new = program.weight(name, value, dtype)
            structure.replace(op, [new.ir])


class _Promotion:
    def __init__(self, function: ir.OpView) -> None:
        self.body = body_of(function)
        self.handles = {
            name: _handle(users[0].operands[0])
            for name, users in _users(function).items()
            if users and all(name_of(op) in (READ, ASSIGN) for op in users)
        }
        self.first_values: dict[str, ir.Value] = {}

    def run(self) -> None:
        if not self.handles:
            return
        assigned: dict[str, ir.Value] = {}
        self.block(self.body, assigned)
        with ir.InsertionPoint(terminator(self.body)):
            for name, value in assigned.items():
                build("AssignVariableOp", self.handle(name), Symbol(value))

    def handle(self, name: str) -> Symbol:
        return Symbol(builder.create(self.handles[name], [])[0])

    def type(self, name: str) -> TensorType:
        return TensorType(self.handles[name].values["dtype"], self.handles[name].values["shape"])

    def variable(self, op: ir.OpView) -> str | None:
        """The promoted variable that `op` reads or assigns."""
        if (
            name_of(op) not in (READ, ASSIGN)
            or (source := producer(op.operands[0])) is None
            or name_of(source) != HANDLE
        ):
            return None
        name = _handle(source.result).values["shared_name"]
        return name if name in self.handles else None

    def current(self, name: str, assigned: dict[str, ir.Value], location: ir.Location) -> ir.Value:
        if name not in assigned and name not in self.first_values:
            with ir.InsertionPoint.at_block_begin(self.body), location:
                self.first_values[name] = build("ReadVariableOp", self.handle(name), dtype=self.type(name).dtype).ir
        return assigned[name] if name in assigned else self.first_values[name]

    def block(self, block: ir.Block, assigned: dict[str, ir.Value]) -> None:
        for op in list(block.operations):
            if len(op.regions):
                self.control(op, assigned)
            elif (name := self.variable(op)) is not None:
                if name_of(op) == ASSIGN:
                    assigned[name] = op.operands[1]
                structure.replace(op, [self.current(name, assigned, op.location)] if name_of(op) == READ else [])

    def control(self, op: ir.OpView, assigned: dict[str, ir.Value]) -> None:
        if name_of(op) == WHILE and self.written(blocks(op)[:1]):
            op = _rotate(op)
        names, is_loop = self.written(blocks(op)), name_of(op) == WHILE
        types = [self.type(name).to_mlir() for name in names]
        for index, block in enumerate(blocks(op)):
            inside = dict(assigned)
            if is_loop:
                inside |= {name: block.add_argument(type, op.location) for name, type in zip(names, types)}
            self.block(block, inside)
            if names and (index or not is_loop):
                carried = [self.current(name, inside, op.location) for name in names]
                structure.set_yield(block, [*terminator(block).operands, *carried])
        if names:
            initial = [self.current(name, assigned, op.location) for name in names] if is_loop else []
            new = list(structure.recreate(op, [*op.operands, *initial], [r.type for r in op.results] + types).results)
            assigned.update(zip(names, new[-len(names) :]))
            structure.replace(op, new[: -len(names)])

    def written(self, regions: list[ir.Block]) -> list[str]:
        names = (self.variable(op) for block in regions for op in walk(block) if name_of(op) == ASSIGN)
        return [name for name in dict.fromkeys(names) if name is not None]


def _rotate(loop: ir.OpView) -> ir.OpView:
    """A condition cannot yield state, so one that assigns moves to the end of the body, and to before the loop."""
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
    return new
