"""Turns lists whose elements have one static shape into buffers, so that the loops that use them can be compiled.

It expects a canonical program. Lists that are ragged, unbounded or changed in a loop that the host drives stay as they
are: there a write costs one element, and not a copy of the buffer.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, TensorType, build, builder, constant, structure
from tfgraph.dialect.locations import blaming
from tfgraph.dialect.op import (
    WHILE,
    blocks,
    is_static,
    is_used,
    name_of,
    node_of,
    producer,
    runs_on_host,
    terminator,
    walk,
)
from tfgraph.dialect.ops.lists import shape_literal
from tfgraph.dialect.program import Program
from tfgraph.dialect.rule import Rule, as_list
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.passes import counters
from tfgraph.passes.canonicalize import to_fixed_point
from tfgraph.passes.driver import each_function, is_pinned
from tfgraph.passes.lists import dense
from tfgraph.passes.lists.dense import PARTS, Dense
from tfgraph.passes.lists.family import BLANKS, Family, Use, families

_RULES = {kind: Rule(rule) for kind, rule in dense.RULES.items()}


def densify_lists(program: Program) -> None:
    """One list's shapes often follow from another's, as in stacked recurrent layers, so this goes in rounds."""
    while each_function(program, _advance):
        to_fixed_point(program)


def _advance(function: ir.OpView) -> bool:
    body = body_of(function)
    _separate_blanks(body)
    found = families(body)
    if any([_publish(family, use) for family in found for use in family.uses]):  # noqa: C419
        return True
    chosen = _choose(body, [family for family in found if dense.can_be_dense(family)])
    if chosen:
        _Rewrite(chosen).block(body)
        for use in [use for family in chosen for use in family.having("Claim")]:
            structure.replace(use.op, [use.op.operands[0]])
    return bool(chosen)


def _separate_blanks(body: ir.Block) -> None:
    """Lists that begin alike have been merged, but may go on to hold elements of different shapes."""
    for op in [op for op in walk(body) if name_of(op).removeprefix("tfg.").removeprefix("TensorList") in BLANKS]:
        for user, position in [(use.owner, use.operand_number) for use in op.result.uses][1:]:
            user.operands[position] = op.clone(ir.InsertionPoint(op)).result


def _publish(family: Family, use: Use) -> bool:
    """Tells the users of an op's last result what the family knows of it. That helps lists on the host too."""
    result = use.op.results[-1] if len(use.op.results) else None
    if result is None:
        return False
    type = type_of(result)
    if is_used(result) and (value := _constant_result(family, use)) is not None:
        with builder.in_place_of(use.op):
            if use.kind == "PopBack":
                is_filled = build("TensorListLength", Symbol(use.op.operands[0])) > 0
                build("Check", is_filled, message="cannot pop from an empty list")
            result.replace_all_uses_with(constant(value, type.dtype).ir)
        return True
    leading: dict[str, tuple[Any, ...]] = {
        "GetItem": (),
        "PopBack": (),
        "OptionalGetValue": (),
        "Stack": (family.length,),
    }
    if use.kind == "Gather":
        leading["Gather"] = (use.index.type.size,)
    if use.kind not in leading or family.element is None:
        return False
    known = TensorType(type.dtype, (*leading[use.kind], *family.element))
    if not known.compatible(type) or known.meet(type) == type:
        return False
    result.set_type(known.meet(type).to_mlir())
    return True


def _constant_result(family: Family, use: Use) -> Any:
    if use.kind == "Length":
        return family.length
    if use.kind == "ElementShape" and len(family.declared_shapes) == 1:
        hints = [creator.given.get("element_shape") for creator in family.creators]
        if all(isinstance(hint, Symbol) and hint.value is not None for hint in hints):
            return shape_literal(*family.declared_shapes)
    if use.kind == "PopBack" and {other.kind for other in family.uses} <= {
        "EmptyTensorList",
        "PushBack",
        "PopBack",
        "Length",
    }:
        # A gradient loop gets shapes from the forward loop in this way, and needs them as constants.
        pushed = [push.given["tensor"] for push in family.having("PushBack")]
        is_constant = all(item.dtype.is_integer and item.value is not None for item in pushed)
        if pushed and is_constant and all(np.array_equal(item.value, pushed[0].value) for item in pushed):
            return pushed[0].value
    return None


def _choose(body: ir.Block, chosen: list[Family]) -> list[Family]:
    """Leaves out the families that change inside a loop that would not be compiled, until none does."""
    loops = [op for op in walk(body) if name_of(op) == WHILE] if chosen else []
    while True:
        lists = {value for family in chosen for value in family.values}
        driven = [loop for loop in loops if not _can_compile(loop, lists)]
        kept = [family for family in chosen if not any(loop in family.loops for loop in driven)]
        if len(kept) == len(chosen):
            return kept
        chosen = kept


def _can_compile(loop: ir.OpView, lists: set[ir.Value]) -> bool:
    for op in [loop, *(inner for block in blocks(loop) for inner in walk(block))]:
        held = [value for value in (*op.operands, *op.results) if type_of(value).dtype.on_host]
        if is_pinned(op) or not lists.issuperset(held) or (not held and node_of(op) and runs_on_host(op)):
            return False
    return is_static(loop)


class _Rewrite:
    """Builds the tensors beside the lists, which are dead afterwards."""

    def __init__(self, chosen: list[Family]) -> None:
        # By first result, since an op's own hash changes with its operands.
        self.families = {use.op.results[0]: family for family in chosen for use in family.uses}
        self.lists: dict[ir.Value, Dense] = {}
        for family in chosen:  # These read the program, so they are settled before it changes.
            _ = family.has_holes, family.declared_shapes, family.limit, family.array and family.claims_may_conflict

    def block(self, block: ir.Block) -> None:
        for op in list(block.operations)[:-1]:
            if name_of(op) == WHILE:
                self.loop(op)
            elif len(op.regions):
                self.branch(op)
            elif len(op.results) and op.results[0] in self.families:
                self.op(op)

    def op(self, op: ir.OpView) -> None:
        node, use = node_of(op), Use.of(op)
        assert node
        operands = [self.lists.get(value) or Symbol(value) for value in op.operands]
        with builder.in_place_of(op), blaming(op):
            found = _RULES[use.kind](node, operands, family=self.families[op.results[0]], use=use)
        for result, new in zip(op.results, as_list(found), strict=True):
            if isinstance(new, Dense):
                self.lists[result] = new
            else:
                result.replace_all_uses_with(new.ir)

    def loop(self, op: ir.OpView) -> None:
        body = blocks(op)[1]
        carried = {index: self.lists[value] for index, value in enumerate(op.operands) if value in self.lists}
        updates = {i: _updates(terminator(body).operands[i], body.arguments[i]) for i in carried}
        carried = {
            index: replace(
                first, is_complete=first.is_complete and updates[index] is not None and bool(first.family.length)
            )
            for index, first in carried.items()
        }
        filled = {i for i, uses in updates.items() if any(_fills(op, carried[i].family, use) for use in uses or ())}
        initial = _flatten(carried.values())
        for block in blocks(op):
            self.bind(list(block.arguments), carried, [block.add_argument(part.type, op.location) for part in initial])
            self.block(block)
        after = {
            index: replace(first, is_complete=first.is_complete or index in filled) for index, first in carried.items()
        }
        self.extend(op, [body], after, initial)

    def branch(self, op: ir.OpView) -> None:
        for block in blocks(op):
            self.block(block)
        yielded = enumerate(terminator(blocks(op)[0]).operands)
        carried = {i: replace(self.lists[value], is_complete=False) for i, value in yielded if value in self.lists}
        self.extend(op, blocks(op), carried, [])

    def extend(
        self, op: ir.OpView, yielding: list[ir.Block], carried: dict[int, Dense], initial: list[ir.Value]
    ) -> None:
        """Adds the parts of the carried lists to the op's results."""
        if not carried:
            return
        for block in yielding:
            yielded = list(terminator(block).operands)
            structure.set_yield(block, [*yielded, *_flatten(self.lists[yielded[index]] for index in carried)])
        types = [value.type for value in (*op.results, *_flatten(carried.values()))]
        results, count = list(structure.recreate(op, [*op.operands, *initial], types).results), len(op.results)
        self.bind(results, carried, results[count:])
        structure.replace(op, results[:count])

    def bind(self, values: list[ir.Value], carried: dict[int, Dense], parts: list[ir.Value]) -> None:
        symbols = map(Symbol, parts)
        for index, model in carried.items():
            named: dict[str, Any] = dict(zip(PARTS, symbols))
            self.lists[values[index]] = replace(model, **named)


def _flatten(lists: Iterable[Dense]) -> list[ir.Value]:
    return [getattr(one, part).ir for one in lists for part in PARTS]


def _updates(after: ir.Value, before: ir.Value) -> list[Use] | None:
    """The writes that make one list from another, if nothing else does."""
    uses = []
    while after != before:
        if (op := producer(after)) is None or (use := Use.of(op)).kind not in ("SetItem", "Claim"):
            return None
        uses += [use] * (use.kind == "SetItem")
        after = op.operands[0]
    return uses


def _fills(loop: ir.OpView, family: Family, write: Use) -> bool:
    """Whether a write that every iteration makes has reached all elements when the loop ends."""
    trips, values = counters.trips(loop), counters.possible_values(write.index)
    is_counted = write.index.value is not None or loop in {counters.counting_loop(write.index)}
    return (
        bool(trips and trips.is_exact and trips.most)
        and is_counted
        and values is not None
        and len(values) == family.length
    )
