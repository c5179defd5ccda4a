"""Applies the simplifications that ops declare, and those of control flow."""

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.analysis import taken_branch
from tfgraph.dialect.op import CONTROL, WHILE, blocks, constant_value, definition_of, is_used, name_of, terminator
from tfgraph.passes.driver import apply_rule, is_pinned


def simplify(op: ir.OpView) -> bool:
    if definition := definition_of(op):
        return bool(definition.simplifications) and not is_pinned(op) and apply_rule(op, *definition.simplifications)
    if name_of(op) not in CONTROL:
        return False
    return _bypass_invariants(op) if name_of(op) == WHILE else _take_branch(op) or _bypass_common_results(op)


def _take_branch(op: ir.OpView) -> bool:
    if (taken := taken_branch(op, constant_value(op.operands[0]))) is None:
        return False
    with ir.InsertionPoint(op):
        structure.replace(op, structure.splice(taken, []))
    return True


def _bypass_common_results(op: ir.OpView) -> bool:
    """A value that every branch yields needs no branch."""
    if len(op.regions) == 1:
        return False
    yields = zip(*(terminator(block).operands for block in blocks(op)))
    return _forward([(result, options[0]) for result, options in zip(op.results, yields) if len(set(options)) == 1])


def _bypass_invariants(op: ir.OpView) -> bool:
    """State that the body never changes is used from outside. It is then dead, and DCE removes it."""
    condition, body = blocks(op)
    pairs = []
    for index, (initial, after) in enumerate(zip(op.operands, terminator(body).operands)):
        if after in (body.arguments[index], initial):
            pairs += [(values[index], initial) for values in (condition.arguments, body.arguments, op.results)]
    return _forward(pairs)


def _forward(pairs: list[tuple[ir.Value, ir.Value]]) -> bool:
    used = [(old, new) for old, new in pairs if is_used(old)]
    for old, new in used:
        old.replace_all_uses_with(new)
    return bool(used)
