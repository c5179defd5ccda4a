"""Removes ops, branch results and loop state on which no result and no effect depends."""

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.op import CONTROL, WHILE, blocks, effect_of, inputs, is_used, name_of, terminator
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import each_function


def dce(program: Program) -> bool:
    return each_function(program, remove_dead)


def remove_dead(parent: ir.OpView) -> bool:
    changed = False
    for block in blocks(parent):
        for op in reversed(list(block.operations)[:-1]):
            if not any(map(is_used, op.results)) and effect_of(op) <= Effect.READ:
                op.erase()
                changed = True
            elif len(op.regions) and name_of(op) in CONTROL:
                changed |= _prune(op)
    return changed


def _prune(op: ir.OpView) -> bool:
    is_loop = name_of(op) == WHILE
    live = {index for index, result in enumerate(op.results) if is_used(result)}
    keep = sorted(_live_state(op, live) if is_loop else live)
    if len(keep) == len(op.results):
        return remove_dead(op)
    for block in blocks(op)[is_loop:]:
        structure.set_yield(block, [terminator(block).operands[index] for index in keep])
    remove_dead(op)
    if is_loop:
        for block in blocks(op):
            for index in sorted(set(range(len(op.results))) - set(keep), reverse=True):
                block.erase_argument(index)
    operands = [op.operands[index] for index in keep] if is_loop else list(op.operands)
    new = structure.recreate(op, operands, [op.results[index].type for index in keep])
    for index, result in zip(keep, new.results):
        op.results[index].replace_all_uses_with(result)
    op.erase()
    return True


def _live_state(loop: ir.OpView, live: set[int]) -> set[int]:
    """The state that is needed by the results, the condition, an effect, or other state that is needed."""
    condition, body = blocks(loop)
    live = live | {index for index, argument in enumerate(condition.arguments) if is_used(argument)}
    *ops, end = body.operations
    summary = [(set(op.results), inputs(op), effect_of(op) > Effect.READ) for op in reversed(ops)]
    while True:
        needed = {end.operands[index] for index in live}
        for results, used, has_effect in summary:
            if has_effect or not needed.isdisjoint(results):
                needed.update(used)
        more = {index for index, argument in enumerate(body.arguments) if argument in needed} - live
        if not more:
            return live
        live |= more
