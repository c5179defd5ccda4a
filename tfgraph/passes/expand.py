"""Replaces the ops that are defined in terms of others by their definitions."""

from jaxlib.mlir import ir

from tfgraph.dialect.locations import blaming
from tfgraph.dialect.op import definition_of, node_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import apply_rule, rewrite_program


def expand(program: Program) -> bool:
    changed = False
    while rewrite_program(program, _expand):
        changed = True
    return changed


def _expand(op: ir.OpView) -> bool:
    definition = definition_of(op)
    if definition is None or definition.expand is None or (node := node_of(op)) is None:
        return False
    with blaming(op):
        node.refuse_unread_attributes(definition.expand)
    return apply_rule(op, definition.expand)
