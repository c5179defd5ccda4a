"""Pure ops wait until a value is needed. Their structure is then the key of a cache of compiled programs.

Every value that a program starts from is an argument, scalars too, so a new learning rate compiles nothing.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

from tfgraph.dialect import Effect
from tfgraph.errors import Error
from tfgraph.frontend import sites, staging
from tfgraph.frontend.cells import Cell, Pending, Step, in_order
from tfgraph.runtime.function import Plan

KEPT_PROGRAMS = 256
MAX_DEPTH = 256
MAX_HELD_BYTES = 256 * 2**20

_programs: dict[Hashable, Plan] = {}
_cuts: set[sites.Site] = set()
_lock = threading.Lock()


def defer(step: Step, inputs: Sequence[Cell]) -> list[Cell]:
    """The results of an op. It runs now if it has an effect, makes a resource, or has a shape that data decide."""
    op = Pending(step, inputs, sites.here())
    for cell in inputs:
        cell.uses += 1
    cells = []
    is_urgent = step.node.op.effect is not Effect.NONE
    for index, result in enumerate(step.results):
        type = result.type
        cells.append(cell := Cell(type, None, op, index))
        op.results.append(weakref.ref(cell))
        is_urgent = is_urgent or type.shape is None or None in type.shape or type.dtype.kind == "handle"
    if is_urgent or ((op.depth >= MAX_DEPTH // 2 or op.held >= MAX_HELD_BYTES // 2) and _is_too_long(op)):
        _run([op])
    return cells


def _is_too_long(op: Pending) -> bool:
    """A chain is cut where one was cut before, if possible: the pieces of a loop are then alike, and compile once."""
    share = 0.5 if op.site in _cuts else 1

    def exceeds() -> bool:
        return op.depth >= MAX_DEPTH * share or (op.depth > 1 and op.held >= MAX_HELD_BYTES * share)

    if not exceeds():
        return False
    for before in in_order([op]):  # Part of the chain may have run since it was measured.
        before.measure()
    if is_too_long := exceeds():
        _cuts.add(op.site)
    return is_too_long


def compute(cells: Sequence[Cell]) -> None:
    """Gives values to those of the cells that are pending, with one program."""
    if roots := [op for cell in cells if (op := cell.pending)]:
        _run(roots)


def _run(roots: Sequence[Pending]) -> None:
    """Keeps every result that a tensor or another pending op can still ask for, so that nothing is computed twice."""
    order = in_order(roots)
    first: dict[Pending, int] = {}  # The number of each op's first result. Arguments count down from -1.
    arguments: dict[Cell, int] = {}
    uses: list[int] = []
    wiring: list[tuple[Any, ...]] = []
    for op in order:
        wires: list[Any] = [op.step]
        for cell in op.inputs:
            if (before := cell.pending) is None:
                wires.append(arguments.setdefault(cell, ~len(arguments)))
            else:
                wires.append(number := first[before] + cell.index)
                uses[number] += 1
        wiring.append(tuple(wires))
        first[op] = len(uses)
        uses += [0] * len(op.results)
    kept = {}
    for op in order:
        for number, reference in enumerate(op.results, first[op]):
            if (found := reference()) and (found.uses > uses[number] or op in roots or _is_owned(found)):
                kept[number] = found
    has_effect = order[-1].step.node.op.effect is not Effect.NONE
    key = (*wiring, tuple(kept), has_effect and order[-1].site)
    values = [cell.value for cell in arguments]

    def compiled() -> Plan:
        stage = staging.Stage()
        given = [stage.entry.add_argument(cell.type) for cell in arguments]
        made: list[Any] = []
        for op, (step, *wires) in zip(order, wiring):
            made += stage.replay(step, [given[~wire] if wire < 0 else made[wire] for wire in wires], op.site)
        return _remember(key, staging.plan_for(stage.snapshot([made[number] for number in kept])))

    plan = _programs.get(key)
    try:
        results = (plan or compiled())(values)
    except Error:
        if plan is None or has_effect:
            raise
        results = None
    if results is None:  # The program may have been made from other lines, and the error must show these.
        results = compiled()(values)
    for cell, value in zip(kept.values(), results):
        cell.value, cell.pending = value, None
        if not cell.type.is_static:
            cell.type = cell.type._replace(shape=tuple(value.shape))


def _is_owned(cell: Cell) -> bool:
    return cell.owner is not None and cell.owner() is not None


def _remember(key: Hashable, plan: Plan) -> Plan:
    with _lock:
        if len(_programs) >= KEPT_PROGRAMS:
            del _programs[next(iter(_programs))]
        _programs[key] = plan
    return plan
