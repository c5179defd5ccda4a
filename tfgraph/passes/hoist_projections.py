"""Multiplies all the steps of a recurrent layer's input by its weights at once, before the loop."""

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, structure
from tfgraph.dialect.op import (
    WHILE,
    blocks,
    comes_from_constant,
    is_static,
    name_of,
    producer,
    runs_on_host,
)
from tfgraph.dialect.program import Program
from tfgraph.passes.counters import trips
from tfgraph.passes.driver import rewrite_program

MAX_ELEMENTS = 2**23  # Of the product, which has to be kept for the whole loop.


def hoist_projections(program: Program) -> bool:
    return rewrite_program(program, _hoist)


def _hoist(loop: ir.OpView) -> bool:
    if name_of(loop) != WHILE or not is_static(loop) or runs_on_host(loop) or (count := trips(loop)) is None:
        return False
    changed = False
    for op in list(blocks(loop)[1].operations):
        product = Symbol(op.result).match("MatMul") if name_of(op) == "tfg.MatMul" else None
        row = product and not product["transpose_a"] and product["a"].match("GetRow")
        if not (product and row) or not (_is_invariant(row["buffer"], loop) and _is_invariant(product["b"], loop)):
            continue
        steps, batch, width = row["buffer"].shape
        if not 0 < steps <= 2 * count.most or not 0 < steps * (Symbol(op.result).type.size or 0) <= MAX_ELEMENTS:
            continue
        with ir.InsertionPoint(loop), op.location:
            inputs = build("Reshape", _outside(row["buffer"], loop), [steps * batch, width])
            projected = build("MatMul", inputs, _outside(product["b"], loop), transpose_b=product["transpose_b"])
            projected = build("Reshape", projected, [steps, batch, -1])
        with builder.in_place_of(op):
            structure.replace(op, [build("GetRow", projected, row["index"]).ir])
        changed = True
    return changed


def _is_inside(value: Symbol, loop: ir.OpView) -> bool:
    op = producer(value.ir)
    return (value.ir.owner if op is None else op.operation.block) == blocks(loop)[1]


def _is_invariant(value: Symbol, loop: ir.OpView) -> bool:
    return not _is_inside(value, loop) or comes_from_constant(value.ir)


def _outside(value: Symbol, loop: ir.OpView) -> Symbol:
    return Symbol(value.ir.owner.clone().result) if _is_inside(value, loop) else value
