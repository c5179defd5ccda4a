"""How passes visit a program."""

from collections.abc import Callable
from typing import Any

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, builder, structure
from tfgraph.dialect.builder import Symbol
from tfgraph.dialect.locations import blaming
from tfgraph.dialect.op import CALL, blocks, name_of, node_of, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.rule import Rule, as_list
from tfgraph.dialect.types import type_of

Rewrite = Callable[[ir.OpView], bool]


def each_function(program: Program, transform: Callable[[ir.OpView], Any]) -> bool:
    """Transforms every function, callees first, and keeps signatures and calls in step. Says if anything changed."""
    changed = False
    with program.editing():
        functions = program.functions()
        for function in program.callees_first() if len(functions) > 1 else functions.values():
            for call, type in _calls(function, functions):
                for result, wanted in zip(call.results, type.results):
                    result.set_type(wanted)
            changed |= bool(transform(function))
            for call, type in _calls(function, functions):
                with ir.InsertionPoint(call), call.location:
                    for index, wanted in enumerate(type.inputs):
                        call.operands[index] = structure.retyped(call.operands[index], wanted)
            structure.update_signature(function)
    return changed


def _calls(function: ir.OpView, functions: dict[str, ir.OpView]) -> list[tuple[ir.OpView, ir.FunctionType]]:
    calls = [op for op in walk(structure.body_of(function)) if name_of(op) == CALL] if len(functions) > 1 else []
    return [(call, functions[call.attributes["callee"].value].attributes["function_type"].value) for call in calls]


def rewrite_ops(parent: ir.OpView, rewrite: Rewrite) -> bool:
    """Offers each op under `parent` to `rewrite`, inner ones first. It may erase that op and earlier ones."""
    changed = False
    for block in blocks(parent):
        for op in list(block.operations)[:-1]:
            if len(op.regions):
                changed |= rewrite_ops(op, rewrite)
            changed |= rewrite(op)
    return changed


def rewrite_program(program: Program, rewrite: Rewrite) -> bool:
    return each_function(program, lambda function: rewrite_ops(function, rewrite))


def apply_rule(op: ir.OpView, *rules: Rule) -> bool:
    """Replaces `op` by what a rule on `Symbol`s builds, unless all of the rules decline."""
    node = node_of(op)
    assert node
    operands, results = list(map(Symbol, op.operands)), list(map(type_of, op.results))
    with builder.in_place_of(op), blaming(op):
        for rule in rules:
            if (found := rule(node, operands, results=results)) is not None:
                break
        else:
            return False
        values = [symbol.ir for symbol in as_list(found)]
        for result, value in zip(op.results, values, strict=True):
            # A new op inherits what was known of the old one. An older value cannot: the knowledge may be conditional.
            if next(iter(value.uses), None) is None and not isinstance(value.owner, ir.Block):
                value.set_type(type_of(value).meet(type_of(result)).to_mlir())
    structure.replace(op, values)
    return True


def is_pinned(op: ir.OpView) -> bool:
    """An op that is marked for the host stays as it is."""
    return attributes.HOST in op.attributes
