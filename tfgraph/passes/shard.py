"""Marks how the inputs, weights and variables of a specialised function are split over a mesh.

The marks are ops, so they reach whichever device functions come to use the values. They have no evaluator, so nothing
is precomputed from a split weight, which keeps its name and its layout.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from jaxlib.mlir import ir

from tfgraph.dialect import Ints, Symbol, build, shapes
from tfgraph.dialect.op import GLOBAL, name_of, runs_on_host, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error
from tfgraph.passes.promote_variables import READ, variable_used_by


@dataclass(frozen=True)
class Split:
    """
    axes: for each of the first dimensions, the mesh's axes that split it.
    name: of the tensor, if the user asked for this split. Otherwise it applies only to a tensor that it suits.
    """

    axes: tuple[Ints, ...]
    name: str | None = None


@dataclass(frozen=True)
class Splits:
    """How one function is split: its arguments by position, and weights and variables by name."""

    function: str
    arguments: Mapping[int, Split]
    weights: Mapping[str, Split]


def shard(program: Program, mesh: Ints, splits: Splits) -> None:
    with program.editing():
        body = body_of(program.function(splits.function))
        for op in list(walk(body)):
            if split := splits.weights.get(weight_read_by(op) or ""):
                with ir.InsertionPoint.after(op), op.location:
                    _mark(op.result, mesh, split)
        with ir.InsertionPoint.at_block_begin(body):
            for index, split in splits.arguments.items():
                _mark(body.arguments[index], mesh, split)


def weight_read_by(op: ir.OpView) -> str | None:
    """The name of the weight or the variable whose value the op gives."""
    if name_of(op) == GLOBAL:
        return op.attributes["name"].value
    return variable_used_by(op) if name_of(op) == READ else None


def _mark(value: ir.Value, mesh: Ints, split: Split) -> None:
    type = type_of(value)
    if split.name is None and (not type.shape or type.shape[0] == 1):
        return
    if type.shape is not None and len(split.axes) > len(type.shape):
        shape = shapes.show(type.shape)
        raise Error(f"the sharding of '{split.name}' has {len(split.axes)} dimensions, but its shape is {shape}")
    uses = [(use.owner, use.operand_number) for use in value.uses if not runs_on_host(use.owner)]
    if uses and type.size != 0 and not type.dtype.on_host:
        axes = [axis for axes in split.axes for axis in axes]
        dims = [dim for dim, axes in enumerate(split.axes) for _ in axes]
        marked = build("Shard", Symbol(value), mesh=mesh, axes=axes, dims=dims).ir
        for user, index in uses:
            user.operands[index] = marked
