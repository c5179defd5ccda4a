"""Replaces the ops that are defined in terms of others by their definitions."""

from jaxlib.mlir import ir

from tfgraph.dialect.locations import blaming
from tfgraph.dialect.op import node_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import apply_rule, rewrite_program


def expand(program: Program) -> bool:
    changed = False
    while rewrite_program(program, _expand):
        changed = True
    return changed


def _expand(op: ir.OpView) -> bool:
    node = node_of(op)
    if node is None or node.op.expand is None:
        return False
    with blaming(op):
        node.refuse_unread_attributes(node.op.expand)
    return apply_rule(op, node.op.expand)
