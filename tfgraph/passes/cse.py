"""Merges ops that compute the same value and have no effect."""

from collections.abc import Hashable

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.op import blocks, effect_of, node_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import each_function


def cse(program: Program) -> bool:
    return each_function(program, merge_duplicates)


def merge_duplicates(function: ir.OpView) -> bool:
    return _block(structure.body_of(function), {})


def _block(block: ir.Block, pure: dict[Hashable, ir.OpView]) -> bool:
    changed, own = False, []
    reads: dict[Hashable, ir.OpView] = {}  # Since the last write.
    for op in list(block.operations):
        node = node_of(op)
        if node and node.op.kind == "reducer":
            changed |= any(_block(inner, {}) for inner in blocks(op))
            continue
        if node is None:
            for inner in blocks(op):
                changed |= _block(inner, pure)
        if node is None or node.op.effect is Effect.WRITE:
            if reads and effect_of(op) is Effect.WRITE:
                reads.clear()
            continue
        # Ops with equal attributes share one node.
        key = (node, *op.operands, *(result.type for result in op.results))
        seen = pure if node.op.effect is Effect.NONE else reads
        if (earlier := seen.get(key)) is not None:
            structure.replace(op, list(earlier.results))
            changed = True
        else:
            seen[key] = op
            own.append(key)
    for key in own:
        pure.pop(key, None)
    return changed
