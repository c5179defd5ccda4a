"""Replaces values whose elements are all known by constants. The analysis never lets a constant grow large."""

from jaxlib.mlir import ir

from tfgraph.dialect import builder
from tfgraph.dialect.analysis import Analysis
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.op import CONST, effect_of, is_used, name_of, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.passes.driver import each_function, is_pinned


def fold_constants(program: Program) -> bool:
    return each_function(program, lambda function: materialize(function, Analysis(function)))


def materialize(function: ir.OpView, analysis: Analysis) -> bool:
    """Goes backwards, so that only the last value of a chain is made a constant."""
    changed = False
    for op in reversed(list(walk(body_of(function)))):
        known = [analysis.known.get(result) for result in op.results]
        constants = [(r, k) for r, k in zip(op.results, known) if k is not None and k.value is not None]
        if not constants or is_pinned(op):
            continue
        for result, operand in constants if name_of(op) != CONST else ():
            if is_used(result):
                with builder.in_place_of(op):
                    result.replace_all_uses_with(builder.constant(operand.value, operand.dtype).ir)
                changed = True
        if not len(op.regions) and effect_of(op) is Effect.NONE and not any(map(is_used, op.results)):
            op.erase()
    return changed
