"""Makes every copy between the host and the device an op. It is the second half of partitioning.

Arguments, results, constants and variables need none: they are taken from, or left, where they are.
"""

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.op import (
    CONTROL,
    LAUNCH,
    WHILE,
    blocks,
    is_constant,
    name_of,
    node_of,
    producer,
    runs_on_host,
    terminator,
    walk,
)
from tfgraph.dialect.types import type_of

# A side is named by the op that brings a value there.
TO_HOST, TO_DEVICE = "tfg.ToHost", "tfg.ToDevice"


def remove_needless(body: ir.Block) -> None:
    """Removes the user's transfers of values that are on that side already, which would only split a launch."""
    for op in [op for op in walk(body) if name_of(op) in (TO_HOST, TO_DEVICE)]:
        source = producer(op.operands[0])
        on_host = source is not None and runs_on_host(source) and name_of(source) != TO_DEVICE
        if type_of(op.result).dtype.on_host or (name_of(op) == TO_HOST) == on_host:
            structure.replace(op, list(op.operands))


def insert(body: ir.Block) -> None:
    _Transfers().block(body)


class _Transfers:
    def __init__(self) -> None:
        self.sides: dict[ir.Value, str | None] = {}
        self.copies: dict[ir.Value, ir.Value] = {}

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
        if name in (LAUNCH, TO_DEVICE):
            return TO_DEVICE
        return None if name == "func.func" or is_constant(op) or _only_holds(op) else TO_HOST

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
        """Each value is copied once, where it is defined, so that no loop repeats the copy."""
        for index, (value, side) in enumerate(zip(user.operands, wanted)):
            if side is None or self.side(value) in (None, side):
                continue
            if value not in self.copies:
                owner = value.owner
                at = (
                    ir.InsertionPoint.at_block_begin(owner)
                    if isinstance(owner, ir.Block)
                    else ir.InsertionPoint.after(owner)
                )
                self.copies[value] = ir.Operation.create(side, [value.type], [value], loc=location, ip=at).result
            user.operands[index] = self.copies[value]


def _only_holds(op: ir.OpView) -> bool:
    node = node_of(op)
    return node is not None and node.op.kind == "storage"
