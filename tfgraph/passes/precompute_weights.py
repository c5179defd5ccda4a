"""Computes once, as a new weight, whatever depends on weights and constants alone.

A variable that anything assigns is not a weight, so no result can go stale. A new weight is named after the
computation that gives it, so that every specialisation of a program shares it.
"""

import contextlib
import hashlib
import mmap
import tempfile

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect import Array, Effect, builder, dense
from tfgraph.dialect.op import (
    CONST,
    GLOBAL,
    constant_value,
    is_constant,
    is_static,
    name_of,
    node_of,
    runs_on_host,
    walk,
)
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error
from tfgraph.passes.dce import remove_dead
from tfgraph.passes.driver import each_function

MAX_GROWTH = 4
LARGE_BYTES = 2**18


def precompute_weights(program: Program) -> None:
    each_function(program, lambda function: _Precomputation(program).run(function))


class _Precomputation:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.recipes: dict[ir.Value, str] = {}

    def run(self, function: ir.OpView) -> None:
        before = _weights(function)
        derived = [op for op in walk(body_of(function)) if self.note(op)]
        inside = {op.operation for op in derived}
        made = []
        for op in derived:
            for value in op.results:
                if any(use.owner.operation not in inside for use in value.uses):
                    with contextlib.suppress(Error):  # The op is left to fail when it runs.
                        made.append((op, value, self.compute(value)))
        for op, value, array in made:
            with builder.in_place_of(op):
                value.replace_all_uses_with(self.program.weight(self.recipes[value], array, type_of(value).dtype).ir)
        if made:
            remove_dead(function)
            _page_out(self.program.globals, before - _weights(function), [array for *_, array in made])

    def note(self, op: ir.OpView) -> bool:
        """Records how the op's results come from weights, and says whether it is an op that derives them."""
        if is_constant(op):
            self.recipes[op.result] = op.attributes["name"].value if name_of(op) == GLOBAL else ""
            return False
        if not len(op.operands) or not all(value in self.recipes for value in op.operands):
            return False
        node = node_of(op)
        if (
            not node
            or not node.op.evaluate
            or node.op.effect is not Effect.NONE
            or runs_on_host(op)
            or not is_static(op)
        ):
            return False
        if not any(self.recipes[value] for value in op.operands):
            return False
        if sum(type_of(v).size or 0 for v in op.results) > MAX_GROWTH * sum(type_of(v).size or 0 for v in op.operands):
            return False
        digest = hashlib.sha256(
            f"{node.name} {[str(type_of(value)) for value in (*op.operands, *op.results)]}".encode()
        )
        for part in (*node.attrs.items(), *((self.recipes[value], constant_value(value)) for value in op.operands)):
            digest.update(repr([item.tobytes() if isinstance(item, np.ndarray) else item for item in part]).encode())
        self.recipes.update((value, f"derived:{digest.hexdigest()[:20]}:{i}") for i, value in enumerate(op.results))
        return True

    def compute(self, root: ir.Value) -> Array:
        arrays: dict[ir.Value, Array] = {}
        pending = [root]
        while pending:
            op = (value := pending.pop()).owner
            known = constant_value(value) if name_of(op) == CONST else self.program.globals.get(self.recipes[value])
            if known is not None:
                arrays[value] = known
            elif missing := [operand for operand in op.operands if operand not in arrays]:
                pending += [value, *missing]
            elif value not in arrays:
                node = node_of(op)
                assert node and node.op.evaluate
                node.refuse_unread_attributes(node.op.evaluate)
                results = node.evaluate([arrays[v] for v in op.operands], [type_of(v) for v in op.results])
                arrays.update(zip(op.results, results))
        return dense.aligned(arrays[root])


def _weights(function: ir.OpView) -> set[str]:
    return {op.attributes["name"].value for op in walk(body_of(function)) if name_of(op) == GLOBAL}


def _page_out(weights: dict[str, Array], superseded: set[str], kept: list[Array]) -> None:
    """Moves large weights that only export and gradients still need to a nameless file, where they take no memory."""
    large = [
        name
        for name in superseded
        if weights[name].nbytes >= LARGE_BYTES and not isinstance(weights[name].base, mmap.mmap)
    ]
    large = [name for name in large if not any(np.may_share_memory(weights[name], view) for view in kept)]
    if not large:
        return
    with contextlib.suppress(OSError), tempfile.TemporaryFile() as file:
        offsets = {}
        for name in large:
            offsets[name] = file.seek(-(-file.tell() // dense.ALIGNMENT) * dense.ALIGNMENT)
            file.write(np.ascontiguousarray(weights[name]).reshape(-1).view(np.uint8).data)
        file.flush()
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for name, offset in offsets.items():
            weights[name] = np.ndarray(weights[name].shape, weights[name].dtype, mapping, offset)
