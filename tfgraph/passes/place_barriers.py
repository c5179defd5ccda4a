"""Stops XLA's CPU back end from computing one value many times over.

XLA fuses a cheap op into every one of its users, and into each repetition of a broadcast. A chain of residual sums is
thus recomputed from its start in every block. A barrier has the value written to memory once.
"""

from jaxlib.mlir import ir

from tfgraph.dialect import Effect, Symbol, build, builder
from tfgraph.dialect.op import blocks, is_constant, is_static, node_of, runs_on_host
from tfgraph.dialect.program import Program
from tfgraph.dialect.types import type_of
from tfgraph.passes.driver import each_function

WORTHWHILE = 64  # Elements computed again.


def place_barriers(program: Program) -> None:
    each_function(program, _visit)


def _visit(parent: ir.OpView) -> None:
    for block in blocks(parent):
        fusions: dict[ir.Operation, ir.Operation] = {}  # For each fused op, the op at the root of its fusion.
        separated = []
        cheap = {op.operation for op in block.operations if _is_cheap(op)}
        for op in reversed(list(block.operations)):
            if len(op.regions) and not runs_on_host(op):
                _visit(op)
            if op.operation not in cheap:
                continue
            users = {use.owner.operation for use in op.result.uses}
            roots = {fusions.get(user, user) for user in users}
            size, widest = _size(op.result), max((_size(value) for user in users for value in user.results), default=0)
            is_shared = (
                len(roots) > 1 or any(len(user.results) > 1 and not len(user.regions) for user in users)
            ) and size >= WORTHWHILE
            is_spread = users <= cheap and widest >= max(4 * size, WORTHWHILE) and size > 1
            if (is_shared or is_spread) and _computes(op):
                separated.append(op)
            elif len(roots) == 1 and users <= cheap:
                fusions[op.operation] = roots.pop()
        for op in separated:  # Only now: changing an op's operands changes its hash.
            _separate(op)


def _size(value: ir.Value) -> int:
    return type_of(value).size or 0


def _is_cheap(op: ir.OpView) -> bool:
    """Whether XLA will fuse the op: it is light, and it is no reduction."""
    node = node_of(op)
    if not node or not node.op.evaluate or node.op.effect is not Effect.NONE or len(op.results) != 1:
        return False
    return not runs_on_host(op) and is_static(op) and all(_size(value) <= _size(op.result) for value in op.operands)


def _computes(op: ir.OpView) -> bool:
    """Whether there is arithmetic to repeat, as opposed to a view of something that is in memory already."""
    node = node_of(op)
    while (
        node and node.op.kind == "movement" and len(op.operands) == 1 and not isinstance(op.operands[0].owner, ir.Block)
    ):
        op = op.operands[0].owner
        node = node_of(op)
    return bool(node and node.op.kind != "movement" and _is_cheap(op) and not is_constant(op)) and any(
        _size(value) == _size(op.result) for value in op.operands
    )


def _separate(op: ir.OpView) -> None:
    with builder.in_place_of(op):
        barrier = build("FusionBarrier", Symbol(op.result)).ir
    barrier.owner.move_after(op)
    op.result.replace_all_uses_except(barrier, barrier.owner.operation)
