"""Marks for the host the ops that could be compiled, but only again and again, or for too little work.

It expects a function whose arguments have static shapes, so any shape that is still unknown depends on data.
"""

from collections.abc import Iterator

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, dtypes
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.locations import blame
from tfgraph.dialect.op import (
    CONTROL,
    blocks,
    inputs,
    is_constant,
    is_light,
    is_static,
    name_of,
    node_of,
    required_constants,
    runs_on_host,
    walk,
)
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.errors import UnsupportedError
from tfgraph.passes.driver import each_function
from tfgraph.passes.partition import DYNAMIC, PHASES, schedule
from tfgraph.passes.transfers import flows_through

SMALL = 4096  # Up to this many elements, NumPy is done before a launch has begun.
AS_WRITTEN = "tfg.as_written"  # Marks a function whose tensor ops stay on the device, as its author is told they do.


def place(program: Program) -> None:
    def transform(function: ir.OpView) -> None:
        body = body_of(function)
        if AS_WRITTEN in function.attributes:
            _AsWritten(body).block(body)
        else:
            _Placement().block(body)
            _avoid_light_launches(body)

    each_function(program, transform)


def _avoid_light_launches(block: ir.Block) -> None:
    """A light op joins a heavy one that is compiled for each size anyway, but is no reason to compile by itself."""
    if all(map(is_static, block.operations)):
        return
    for stage, ops in schedule(block).items():
        for op in ops if stage % len(PHASES) == DYNAMIC and all(map(is_light, ops)) else ():
            op.attributes[attributes.HOST] = ir.UnitAttr.get()
    for op in block.operations:
        for inner in blocks(op) if runs_on_host(op) else ():
            _avoid_light_launches(inner)


class _Placement:
    """Arguments, constants and what the user's own host code returns are in neither set, and pull an op nowhere."""

    def __init__(self) -> None:
        self.on_host: set[ir.Value] = set()
        self.on_device: set[ir.Value] = set()

    def block(self, block: ir.Block) -> None:
        for op in list(block.operations)[:-1]:
            if is_constant(op):
                continue
            node = node_of(op)
            if runs_on_host(op):
                if node and (
                    attributes.HOST in op.attributes or node.op.effect is Effect.WRITE or node.op.kind == "storage"
                ):
                    continue
            elif self.prefers_host(op):
                op.attributes[attributes.HOST] = ir.UnitAttr.get()
            else:
                self.on_device.update(op.results)
                continue
            if node:
                (self.on_device if node.name == "ToDevice" else self.on_host).update(op.results)
                continue
            for inner in blocks(op):
                self.on_host.update(filter(self.steers, inner.arguments))
                self.block(inner)
            self.on_host.update(filter(self.steers, op.results))

    def prefers_host(self, op: ir.OpView) -> bool:
        used = inputs(op)
        if is_static(op):
            near = not self.on_host.isdisjoint(used) and self.on_device.isdisjoint(used)
            small = near and all((type_of(value).size or 0) <= SMALL for value in (*used, *op.results))
            return small and name_of(op) != "tfg.While" and is_light(op)
        unknown = [value for value in used if not type_of(value).is_static]
        if is_light(op):
            return self.on_device.isdisjoint(unknown)
        if unknown or required_constants(op):
            return False  # It is specialised when its operands arrive.
        if name_of(op) in CONTROL:
            return True  # Shapes differ between its iterations or its branches.
        raise blame(UnsupportedError("the shape of the result cannot be found before the op runs"), op)

    def steers(self, value: ir.Value) -> bool:
        """Whether the host keeps a value of the control flow that it drives: a counter, a flag or a ragged shape."""
        type = type_of(value)
        return not type.is_static or (type.shape == () and (type.dtype.is_integer or type.dtype is dtypes.bool_))


class _AsWritten(_Placement):
    """Only the arithmetic of Python's numbers moves, where the host has its operands or needs its result."""

    def __init__(self, body: ir.Block) -> None:
        super().__init__()
        self.wanted: set[ir.Value] = set()
        self.find_wanted(body)
        while found := set(self.from_device(body)) - self.on_device:
            self.on_device |= found

    def from_device(self, body: ir.Block) -> Iterator[ir.Value]:
        """What is computed from tensors. A loop may carry it to an op that comes before its source."""
        for op in walk(body):
            if name_of(op) in CONTROL:
                for sources, targets in flows_through(op):
                    yield from () if self.on_device.isdisjoint(sources) else targets
            elif not runs_on_host(op) and not is_constant(op) and is_static(op):
                yield from () if is_bookkeeping(op) and self.on_device.isdisjoint(op.operands) else op.results

    def find_wanted(self, block: ir.Block) -> None:
        for op in reversed(list(block.operations)[:-1]):
            if runs_on_host(op):
                for inner in blocks(op):
                    self.wanted.update(inner.operations[-1].operands)
                    self.find_wanted(inner)
                self.wanted.update(op.operands)
                if name_of(op) == "tfg.PyCall":
                    self.on_host.update(filter(_is_number, op.results))
            elif is_bookkeeping(op) and not self.wanted.isdisjoint(op.results):
                self.wanted.update(inputs(op))

    def prefers_host(self, op: ir.OpView) -> bool:
        used = inputs(op)
        if not is_static(op):  # Only what follows an op such as Where stays with it.
            unknown = [value for value in used if not type_of(value).is_static]
            return self.on_host.issuperset(unknown) and super().prefers_host(op)
        is_near = not self.on_host.isdisjoint(used) or not self.wanted.isdisjoint(op.results)
        return is_near and is_bookkeeping(op) and self.on_device.isdisjoint(used)

    def steers(self, value: ir.Value) -> bool:
        return _is_number(value) and value not in self.on_device


def _is_number(value: ir.Value) -> bool:
    type = type_of(value)
    return type.size == 1 and type.dtype in (dtypes.int64, dtypes.float64, dtypes.bool_)


def is_bookkeeping(op: ir.OpView) -> bool:
    """Whether the op only computes a Python number from single elements, or checks one."""
    is_small = all(type_of(value).size == 1 for value in inputs(op))
    return is_small and all(map(_is_number, op.results)) and name_of(op) != "tfg.While" and is_light(op)
