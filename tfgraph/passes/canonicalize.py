"""Resolves, infers, folds, simplifies, merges and prunes, until nothing changes."""

from jaxlib.mlir import ir

from tfgraph.dialect.analysis import Analysis, Memo
from tfgraph.dialect.program import Program
from tfgraph.passes.cse import merge_duplicates
from tfgraph.passes.dce import remove_dead
from tfgraph.passes.driver import each_function, rewrite_ops
from tfgraph.passes.fold_constants import materialize
from tfgraph.passes.fold_operands import fold
from tfgraph.passes.infer_shapes import refine_types
from tfgraph.passes.resolve import resolve
from tfgraph.passes.simplify import simplify


def canonicalize(program: Program, defer_faults: bool = False) -> None:
    resolve(program)
    to_fixed_point(program, defer_faults)


def to_fixed_point(program: Program, defer_faults: bool = True) -> None:
    """Canonicalizes a program that is resolved already."""

    def transform(function: ir.OpView) -> None:
        memo: Memo = {}
        while _round(function, defer_faults, memo):
            pass

    each_function(program, transform)


def _round(function: ir.OpView, defer_faults: bool, memo: Memo) -> bool:
    """The analysis is complete in itself, so only a rewrite or a merge can give another round something to find."""
    analysis = Analysis(function, prune=True, memo=memo)
    refine_types(analysis, defer_faults)
    materialize(function, analysis)
    rewrite_ops(function, fold)
    changed = rewrite_ops(function, simplify)
    changed |= merge_duplicates(function) | remove_dead(function)
    return changed
