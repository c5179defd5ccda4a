"""Transposes once, before a loop, a matrix that does not change in it.

XLA's CPU back end would copy the matrix again in each iteration.
"""

from jaxlib.mlir import ir

from tfgraph.dialect.op import WHILE, blocks, is_static, name_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import is_pinned, rewrite_program


def hoist_transposes(program: Program) -> None:
    rewrite_program(program, _hoist)


def _hoist(loop: ir.OpView) -> bool:
    if name_of(loop) != WHILE:
        return False
    body = blocks(loop)[1]
    inside = {*body.arguments, *(result for op in body.operations for result in op.results)}
    transposes = [op for op in body.operations if name_of(op) == "tfg.Transpose" and is_static(op)]
    invariant = [op for op in transposes if inside.isdisjoint(op.operands) and not is_pinned(op)]
    for op in invariant:
        op.move_before(loop)
    return bool(invariant)
