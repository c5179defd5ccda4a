"""Removes ops, branch results and loop state on which no result and no effect depends."""

from collections.abc import Iterator

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.op import CONTROL, WHILE, blocks, effect_of, inputs, is_used, name_of, terminator
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import each_function

Dependency = tuple[list[ir.Value] | None, list[ir.Value]]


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
    needed = {loop.results[index] for index in live}
    waiting = list(_dependencies(loop, runs=True))
    while True:
        unmet: list[Dependency] = []
        for causes, needs in waiting:
            if causes is None or not needed.isdisjoint(causes):
                needed.update(needs)
            else:
                unmet.append((causes, needs))
        if len(unmet) == len(waiting):
            return {index for index, result in enumerate(loop.results) if result in needed}
        waiting = unmet


def _dependencies(op: ir.OpView, runs: bool = False) -> Iterator[Dependency]:
    """Pairs of causes and needs: if any cause is needed, or there is None, then all the needs are.

    The results of a branch or an inner loop count one by one, or dead state would live on by passing through it.
    """
    results = list(op.results)
    causes = None if runs or effect_of(op) > Effect.READ else results
    if name_of(op) not in CONTROL or not len(op.regions):
        yield causes, list(inputs(op))
        return
    yields = [list(terminator(block).operands) for block in blocks(op)]
    if name_of(op) == WHILE:
        condition, body = blocks(op)
        yield causes, [*yields[0], *filter(is_used, condition.arguments)]
        for *aliases, first, later in zip(results, condition.arguments, body.arguments, op.operands, yields[1]):
            yield aliases, [*aliases, first, later]
    else:
        yield causes, list(op.operands)
        for result, *options in zip(results, *yields):
            yield [result], options
    for block in blocks(op):
        for inner in reversed(list(block.operations)[:-1]):
            yield from _dependencies(inner)
