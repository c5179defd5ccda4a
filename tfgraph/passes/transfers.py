"""Makes every copy between the host and the device an op. It is the second half of partitioning.

Arguments, results, constants and variables need none: they are taken from, or left, where they are.
"""

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.op import (
    CONTROL,
    LAUNCH,
    RETURN,
    WHILE,
    YIELD,
    blocks,
    is_constant,
    name_of,
    node_of,
    runs_on_host,
    terminator,
    walk,
)
from tfgraph.dialect.types import type_of

# A side is named by the op that brings a value there.
TO_HOST, TO_DEVICE = "tfg.ToHost", "tfg.ToDevice"


def remove_needless(body: ir.Block) -> None:
    """Removes the user's transfers of arguments, of results, and of values that are on that side already.

    They would only split a launch.
    """
    for op in [op for op in walk(body) if name_of(op) in (TO_HOST, TO_DEVICE)]:
        if _is_needless(op):
            structure.replace(op, list(op.operands))


def _is_needless(op: ir.OpView) -> bool:
    if type_of(op.result).dtype.on_host or all(_only_returns(use) for use in op.result.uses):
        return True
    return _Transfers().side(op.operands[0]) in (None, name_of(op))


def _only_returns(use: ir.OpOperand) -> bool:
    user = use.owner
    if name_of(user) == YIELD and name_of(parent := user.parent.opview) != WHILE:
        return all(map(_only_returns, parent.results[use.operand_number].uses))
    return name_of(user) == RETURN


def flows_through(op: ir.OpView) -> list[tuple[list[ir.Value], list[ir.Value]]]:
    """For each result of a loop or a branch: the values that can become it, and all the values that stand for it."""
    if name_of(op) != WHILE:
        return [
            ([terminator(b).operands[index] for b in blocks(op)], [value]) for index, value in enumerate(op.results)
        ]
    test, body = blocks(op)
    columns = zip(op.operands, terminator(body).operands, test.arguments, body.arguments, op.results)
    return [(list(column[:2]), list(column[2:])) for column in columns]


def insert(body: ir.Block) -> None:
    _Transfers().block(body)


class _Transfers:
    def __init__(self) -> None:
        self.sides: dict[ir.Value, str | None] = {}
        self.copies: dict[tuple[ir.Value, ir.Block], ir.Value] = {}

    def side(self, value: ir.Value) -> str | None:
        if value not in self.sides:
            self.sides[value] = None  # A loop's state depends on itself.
            self.sides[value] = self.find_side(value)
        return self.sides[value]

    def find_side(self, value: ir.Value) -> str | None:
        op = value.owner.owner if isinstance(value.owner, ir.Block) else value.owner
        name = name_of(op)
        if name in CONTROL:
            index = value.arg_number if isinstance(value.owner, ir.Block) else value.result_number
            state = blocks(op)[1].arguments[index] if name == WHILE else value
            if state != value:
                return self.side(state)
            sources = [terminator(block).operands[index] for block in blocks(op)[name == WHILE :]]
            sources += [op.operands[index]] if name == WHILE else []
            return next(filter(None, map(self.side, sources)), None)
        if name == "func.func" or is_constant(op) or _only_holds(op):
            return None
        return TO_DEVICE if name in (LAUNCH, TO_DEVICE) or not runs_on_host(op) else TO_HOST

    def block(self, block: ir.Block) -> None:
        for op in list(block.operations)[:-1]:
            name = name_of(op)
            if name in CONTROL:
                self.control(op)
            elif name not in (TO_HOST, TO_DEVICE) and not _only_holds(op):
                self.bring(op, [TO_DEVICE if name == LAUNCH else TO_HOST] * len(op.operands), op.location)

    def control(self, op: ir.OpView) -> None:
        results = [self.side(value) for value in op.results]
        self.bring(op, results if name_of(op) == WHILE else [TO_HOST], op.location)
        for index, block in enumerate(blocks(op)):
            self.block(block)
            self.bring(terminator(block), [TO_HOST] if name_of(op) == WHILE and index == 0 else results, op.location)

    def bring(self, user: ir.OpView, wanted: list[str | None], location: ir.Location) -> None:
        for index, (value, side) in enumerate(zip(user.operands, wanted)):
            if side is not None and self.side(value) not in (None, side):
                user.operands[index] = self.copy(value, side, user, location)

    def copy(self, value: ir.Value, side: str, user: ir.OpView, location: ir.Location) -> ir.Value:
        """As late as possible, so that a branch that is not taken copies nothing, but outside any loop that can be.

        It has the location of the host's end: the op that reads it, or the op that made it.
        """
        home = value.owner if isinstance(value.owner, ir.Block) else value.owner.operation.block
        around = [user.operation]
        while around[-1].block != home:
            around.append(around[-1].parent)
        for op in around:
            if (value, op.block) in self.copies:
                return self.copies[value, op.block]
        at = next((op for op in reversed(around[1:]) if op.name == WHILE), around[0])
        if side == TO_DEVICE and not isinstance(value.owner, ir.Block):
            location = value.owner.location
        made = ir.Operation.create(side, [value.type], [value], loc=location, ip=ir.InsertionPoint(at))
        return self.copies.setdefault((value, at.block), made.result)


def _only_holds(op: ir.OpView) -> bool:
    node = node_of(op)
    return node is not None and node.op.kind == "storage"
