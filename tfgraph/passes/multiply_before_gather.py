"""Multiplies a table by constant weights before its rows are gathered, where it has fewer rows than are gathered.

A graph network joins the features of an edge to those of its two nodes, and so multiplies each node once for each edge.
"""

import functools
import itertools
import operator
from typing import Any

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, dtypes, structure
from tfgraph.dialect.op import comes_from_constant, is_static, name_of
from tfgraph.dialect.program import Program
from tfgraph.passes.dce import dce
from tfgraph.passes.driver import rewrite_program

MIN_WIDTH = 32  # A narrower row is multiplied sooner than its product is fetched.
MIN_SAVED = 2**20  # Multiply-adds.


def multiply_before_gather(program: Program) -> None:
    if rewrite_program(program, _rewrite):
        dce(program)


def _rewrite(op: ir.OpView) -> bool:
    product = Symbol(op.result).match("MatMul") if name_of(op) == "tfg.MatMul" else None
    if not product or product["transpose_a"] or product["transpose_b"] or not is_static(op):
        return False
    weights = product["b"]
    if not comes_from_constant(weights.ir) or weights.dtype not in (dtypes.float32, dtypes.float64):
        return False
    joined = product["a"].match("ConcatV2")
    is_joined = joined and is_static(product["a"].ir.owner) and joined["axis"].item() in (1, -1)
    parts = joined["values"] if joined and is_joined else [product["a"]]
    gathers = [_repeating_gather(part, weights.shape[1]) for part in parts]
    if not any(gathers):
        return False
    ends = itertools.accumulate(part.shape[1] for part in parts)
    with builder.in_place_of(op):
        bands = [build("Slice", weights, [end - x.shape[1], 0], [x.shape[1], -1]) for x, end in zip(parts, ends)]
        terms = [_gathered(x, gather, band) for x, gather, band in zip(parts, gathers, bands) if gather]
        if rest := [(x, band) for x, gather, band in zip(parts, gathers, bands) if not gather]:
            columns, rows = zip(*rest)
            terms.insert(0, build("MatMul", _join(columns, 1), _join(rows, 0)))
        structure.replace(op, [functools.reduce(operator.add, terms).ir])
    return True


def _repeating_gather(value: Symbol, columns: int) -> dict[str, Any] | None:
    gather = value.match("Gather", "GatherV2")
    if not gather or not is_static(value.ir.owner) or gather["params"].rank != 2 or gather.get("batch_dims"):
        return None
    (rows, width), count = gather["params"].shape, value.type.dims[0]
    pays = 0 < 3 * rows <= 2 * count and width >= MIN_WIDTH and (count - rows) * width * columns >= MIN_SAVED
    return gather if pays and gather.get("axis", 0) == 0 else None


def _gathered(old: Symbol, gather: dict[str, Any], weights: Symbol) -> Symbol:
    table = build("MatMul", gather["params"], weights)
    with old.ir.owner.location:
        return build("GatherV2", table, gather["indices"], 0)


def _join(parts: tuple[Symbol, ...], axis: int) -> Symbol:
    return build("ConcatV2", list(parts), axis) if len(parts) > 1 else parts[0]
