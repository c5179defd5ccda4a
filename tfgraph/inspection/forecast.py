"""Predicts how the runtime will split a function between the host and the device."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from jaxlib.mlir import ir

from tfgraph.dialect import Shape, TensorType, attributes, shapes
from tfgraph.dialect.op import CONTROL, blocks, is_static, name_of, node_of, runs_on_host, terminator, walk
from tfgraph.dialect.program import Program, names_of
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error
from tfgraph.passes import pipelines
from tfgraph.passes.partition import split
from tfgraph.passes.place import place
from tfgraph.passes.specialize import specialize

_GUESSES = (1, 32, 224)  # For the unknown dimensions after the first. Windows do not fit in the smallest.
_PLUMBING = ("func.return", "tfg.yield", "tfg.launch", "tfg.ToHost", "tfg.ToDevice", "tfg.Const", "tfg.Global")
_HELD = {"string": "strings", "resource": "a variable or a table", "variant": "a list"}


@dataclass
class Forecast:
    """`assumed` holds the shapes that were taken for the inputs that do not fix their own. `results` assume nothing."""

    program: Program
    name: str
    assumed: dict[str, Shape] = field(default_factory=dict)
    unsupported: dict[str, list[str]] = field(default_factory=dict)
    results: dict[str, TensorType] = field(default_factory=dict)

    @property
    def assumption(self) -> str:
        return ", ".join(f"{name} {shapes.show(shape)}" for name, shape in self.assumed.items())


def forecast(program: Program, name: str, given: Mapping[str, Shape] | None = None) -> Forecast:
    """A partitioned copy. Placement follows shapes, so those that are neither fixed nor `given` are guessed."""
    plain = program.copy()
    plain.globals = dict(plain.globals)
    pipelines.normalize(plain)
    unsupported = pipelines.unsupported_ops(plain)
    with plain.editing():
        arguments, results = entry_types(plain.function(name))
    declared = {key: type.shape for key, type in arguments.items()}
    wanted = declared | dict(given or {})
    if all(shape is not None for shape in wanted.values()):
        for size in _GUESSES:
            chosen = {key: _completed(shape, size) for key, shape in wanted.items()}
            with contextlib.nullcontext() if chosen == wanted else contextlib.suppress(Error):
                copy = specialize(plain, name, list(chosen.values()), {})
                pipelines.settle(copy)
                if not unsupported:  # What follows those has no shapes.
                    place(copy)
                split(copy)
                assumed = {key: shape for key, shape in chosen.items() if shape != declared[key]}
                return Forecast(copy, name, assumed, unsupported, results)
    split(plain)
    return Forecast(plain, name, {}, unsupported, results)


def entry_types(function: ir.OpView) -> tuple[dict[str, TensorType], dict[str, TensorType]]:
    """The types of a function's arguments and of its results, by name."""
    body, (arguments, results) = body_of(function), names_of(function)
    taken, given = map(type_of, body.arguments), map(type_of, terminator(body).operands)
    return dict(zip(arguments, taken)), dict(zip(results, given))


def _completed(shape: Shape, size: int) -> Shape:
    return tuple((size if axis else 1) if dim is None else dim for axis, dim in enumerate(shape or ()))


def host_ops(partitioned: Program, name: str) -> Iterator[tuple[ir.OpView, str]]:
    """The ops that the host program runs itself, each with the reason."""
    for op in walk(body_of(partitioned.function(name))):
        if name_of(op) not in _PLUMBING and runs_on_host(op):
            yield op, why_on_host(op)


def why_on_host(op: ir.OpView) -> str:
    node = node_of(op)
    if name_of(op) in CONTROL and blocks(op):
        return "its shapes change as it runs" if attributes.HOST in op.attributes else "it holds ops of the host"
    if node is None:
        return "it is not supported"
    found = {type_of(value).dtype.name for value in (*op.operands, *op.results)}
    if held := [what for dtype, what in _HELD.items() if dtype in found]:
        return f"it works on {held[0]}"
    is_dynamic = not all(type_of(value).is_static for value in op.results)
    if node.on_host:
        return "its result's shape depends on data" if is_dynamic else "only the host can run it"
    return "it is small and next to the host, or marked for it" if is_static(op) else "its shapes depend on data"
