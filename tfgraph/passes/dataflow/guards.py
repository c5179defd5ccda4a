"""Finds the condition under which each op runs, and removes the Switches and Afters that expressed it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect import DType, Effect, build, constant, dtypes
from tfgraph.dialect.builder import Symbol
from tfgraph.dialect.locations import blaming
from tfgraph.dialect.op import effect_of, inputs, is_used, producer
from tfgraph.dialect.types import type_of
from tfgraph.errors import require
from tfgraph.limits import limits
from tfgraph.passes.dataflow import is_identity, role


class Test(NamedTuple):
    predicate: ir.Value
    side: bool | None  # None marks a join: an op that picks its first operand if the predicate holds, else its second.

    def negated(self) -> Test:
        return Test(self.predicate, not self.side)


Guard = tuple[Test, ...]  # All must hold. A test comes after those under which its predicate is computed.


class _Guarded(NamedTuple):
    value: ir.Value
    guard: Guard | None  # None if the value is never live.


def find_guards(block: ir.Block) -> dict[ir.OpView, Guard]:
    """Afterwards the block has joins in place of its Merges, and checks that what it yields is live."""
    finder = _Finder()
    *ops, end = block.operations
    for op in ops:
        with blaming(op):
            finder.visit(op)
    finder.check_results(end)
    ops = list(block.operations)[:-1]
    fates = [(op, op in finder.removed, finder.guards.get(op, ())) for op in ops]  # An op's hash covers its operands.
    for value, (original, _) in finder.values.items():
        if original != value:
            value.replace_all_uses_with(original)
    predicates = {test.predicate for _, _, guard in fates for test in guard}
    guards = {}
    for op, removed, guard in reversed(fates):
        unused = guard and not any(is_used(value) or value in predicates for value in op.results)
        if removed or (unused and effect_of(op) <= Effect.READ):
            op.erase()
        elif guard:
            guards[op] = guard
    return guards


def stand_in(dtype: DType) -> ir.Value:
    """A value to put where a dead one would be."""
    if dtype.kind == "handle":
        return build("Dead", dtype=dtype).ir
    return constant(b"" if dtype is dtypes.string else np.zeros((), dtype.numpy), dtype).ir


def _conjoin(guards: Iterable[Guard | None]) -> Guard | None:
    distinct = [guard for guard in dict.fromkeys(guards) if guard != ()]
    if None in distinct:
        return None
    if len(distinct) <= 1:
        return distinct[0] if distinct else ()
    tests = {test: None for guard in distinct for test in guard or ()}
    limits.check("max_nesting", len(tests), "the depth of conditionals")
    return None if any(test.negated() in tests for test in tests) else tuple(tests)


class _Finder:
    def __init__(self) -> None:
        self.values: dict[ir.Value, _Guarded] = {}
        self.guards: dict[ir.OpView, Guard] = {}
        self.removed: set[ir.OpView] = set()

    def __getitem__(self, value: ir.Value) -> _Guarded:
        return self.values.get(value) or _Guarded(value, ())

    def visit(self, op: ir.OpView) -> None:
        kind, operands = role(op), [self[value] for value in inputs(op)]
        require(kind not in ("Previous", "BackEdge"), "a NextIteration must lead to a Merge that follows an Enter")
        guard = _conjoin(operand.guard for operand in operands)
        if kind == "Switch":
            data, predicate = self[op.operands[0]].value, self._predicate(op.operands[1])
            results = [_Guarded(data, _conjoin([guard, (Test(predicate, side),)])) for side in (False, True)]
        elif kind == "Merge":
            with ir.InsertionPoint(op), op.location:
                results = self._merge_results(op)
        elif kind:
            results = [_Guarded(operands[0].value, guard)]
        else:
            results = [_Guarded(value, guard) for value in op.results]
        if kind or guard is None:
            self.removed.add(op)
        elif guard:
            self.guards[op] = guard
        self.values.update(zip(op.results, results))

    def _predicate(self, value: ir.Value) -> ir.Value:
        value = self[value].value
        while (op := producer(value)) is not None and is_identity(op):
            value = self[op.operands[0]].value
        return value

    def _merge_results(self, op: ir.OpView) -> list[_Guarded]:
        options = [self[value] for value in op.operands]
        results = [self._merge(options)]
        if is_used(op.results[1]):
            results.append(
                self._merge([_Guarded(constant(i, dtypes.int32).ir, o.guard) for i, o in enumerate(options)])
            )
        return results

    def _merge(self, options: list[_Guarded]) -> _Guarded:
        """Joins the options that differ in the side of one test, as those of a `tf.cond` do, until one is left."""
        left: dict[frozenset[Test], tuple[ir.Value, Guard]] = {}
        for value, guard in options:
            if guard is None:
                continue
            while test := next((t for t in reversed(guard) if frozenset(guard) ^ {t, t.negated()} in left), None):
                other, _ = left.pop(frozenset(guard) ^ {test, test.negated()})
                guard = tuple(t for t in guard if t != test)
                value = self._join(test, value, other, guard)
            left.setdefault(frozenset(guard), (value, guard))
        if not left:
            return options[0]
        shared = frozenset.intersection(*left)
        return _Guarded(*left[shared]) if shared in left else self._first_live(list(left.values()), shared)

    def _first_live(self, options: list[tuple[ir.Value, Guard]], shared: frozenset[Test]) -> _Guarded:
        """Any other Merge finds out at run time which of its operands is live, if one is."""
        *earlier, (value, guard) = options
        outer = tuple(test for test in guard if test in shared)
        any_live = self._holds(guard, outer)
        for option, guard in reversed(earlier):
            live = Test(self._holds(guard, outer), True)
            value = self._join(live, option, value, outer)
            any_live = self._join(live, constant(True).ir, any_live, outer)
        return _Guarded(value, (*outer, Test(any_live, True)))

    def _holds(self, guard: Guard, outer: Guard) -> ir.Value:
        value = constant(True).ir
        for test in reversed(guard):
            value = value if test in outer else self._join(test, value, constant(False).ir, outer)
        return value

    def _join(self, test: Test, if_holds: ir.Value, otherwise: ir.Value, outer: Guard) -> ir.Value:
        type = type_of(if_holds).join(type_of(otherwise)).to_mlir()
        op = ir.Operation.create("tfg.Merge", [type], [if_holds, otherwise] if test.side else [otherwise, if_holds])
        self.guards[op] = (*outer, Test(test.predicate, None))
        return op.result

    def check_results(self, end: ir.OpView) -> None:
        for index, value in enumerate(end.operands):
            guard = self[value].guard
            if guard != ():
                with ir.InsertionPoint(end), value.owner.location:
                    live = constant(False) if guard is None else Symbol(self._holds(guard, ()))
                    build("Check", live, message="the result is dead: it is on the side of a Switch that was not taken")
                    end.operands[index] = stand_in(type_of(value).dtype) if guard is None else value
