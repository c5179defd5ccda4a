"""Which ops of a function go through JAX when it is differentiated.

Only those between the arguments and the loss must. Host ops beside that path, such as a table lookup before it, a
random draw or a print of the loss, stay as they are.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from jaxlib.mlir import ir

from tfgraph.dialect import Effect, dtypes
from tfgraph.dialect.locations import blame
from tfgraph.dialect.op import blocks, effect_of, inputs, is_static, name_of, node_of, runs_on_host, terminator, walk
from tfgraph.dialect.types import type_of
from tfgraph.errors import UnsupportedError


@dataclass
class Activity:
    """
    inside: the ops that go through JAX, in order. With the path come the device ops that follow from it.
    early: the ops that must have run before, because the loss needs a host op's result. Some are also `inside`.
    late: the ops that must wait for results from inside.
    """

    inside: list[ir.OpView]
    early: set[ir.OpView]
    late: list[ir.OpView]


def analyse(body: ir.Block, count: int) -> Activity:
    """The first result is differentiated by the first `count` arguments."""
    ops = list(body.operations)[:-1]
    used = {op: inputs(op) for op in ops}
    arguments, loss = list(body.arguments)[:count], terminator(body).operands[0]

    def ancestors(values: Iterable[ir.Value], among: set[ir.Value] | None = None) -> set[ir.OpView]:
        wanted, found = set(values), set()
        for op in reversed(ops):
            if any(result in wanted and (among is None or result in among) for result in op.results):
                found.add(op)
                wanted.update(used[op])
        return found

    varied = set(arguments)
    for op in ops:
        if name_of(op) != "tfg.StopGradient" and not varied.isdisjoint(used[op]):
            varied.update(filter(_can_vary, op.results))
            if not op.results and _holds_state(op):  # What is read from this resource later has a gradient too.
                varied.update(value for value in used[op] if type_of(value).dtype is dtypes.resource)
    path, useful = ancestors([loss], varied), ancestors([loss])
    for op in ops:
        for culprit in host_ops([op]) if op in path else ():
            raise blame(UnsupportedError(_ON_HOST), culprit)

    early = {op for op in useful - path if _stays(op)}
    last = max((index for index, op in enumerate(ops) if op in early and effect_of(op)), default=0)
    early |= {op for op in ops[:last] if effect_of(op)}
    early |= ancestors(value for op in early for value in used[op])

    found = Activity([], early, [])
    from_inside, from_late, is_waiting = set(arguments), set[ir.Value](), False
    for op in ops:
        if op in early and op not in path:
            continue
        is_held_up = op not in useful and (not from_late.isdisjoint(used[op]) or (is_waiting and effect_of(op)))
        follows = op in path or not from_inside.isdisjoint(used[op])
        if is_held_up or (follows and op not in useful and (_stays(op) or _has_handles(op))):
            found.late.append(op)
            from_late.update(op.results)
            is_waiting |= effect_of(op) is not Effect.NONE
        elif follows:
            found.inside.append(op)
            from_inside.update(op.results)
    return found


_ON_HOST = (
    "cannot differentiate through an op that runs on the host; "
    "use stop_gradient on its operands if they should count as constants"
)


def _can_vary(value: ir.Value) -> bool:
    return type_of(value).dtype.kind in ("float", "complex", "handle")


def _holds_state(op: ir.OpView) -> bool:
    return effect_of(op) is Effect.WRITE and not len(op.regions)


def _has_handles(op: ir.OpView) -> bool:
    return any(type_of(value).dtype.kind == "handle" for value in (*op.operands, *op.results))


def _stays(op: ir.OpView) -> bool:
    return next(host_ops([op]), None) is not None


def _leaves(ops: Sequence[ir.OpView]) -> Iterator[ir.OpView]:
    for op in ops:
        yield from filter(node_of, [op, *(inner for block in blocks(op) for inner in walk(block))])


def host_ops(ops: Sequence[ir.OpView]) -> Iterator[ir.OpView]:
    """Those in regions too. Lists are left out while their shapes are unknown, as they may yet become tensors."""
    return (op for op in _leaves(ops) if runs_on_host(op) and not name_of(op).startswith("tfg.TensorList"))


def uncompilable(body: ir.Block) -> list[ir.OpView]:
    """What keeps a settled function from being lowered: its host ops or, without any, the ops of unknown shape."""
    ops = list(body.operations)[:-1]
    return (
        [op for op in _leaves(ops) if runs_on_host(op)]
        or [op for op in _leaves(ops) if not is_static(op)]
        or [op for op in ops if runs_on_host(op) or not is_static(op)]
    )
