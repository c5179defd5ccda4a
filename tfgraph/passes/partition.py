"""Splits each function into a host program and the device functions that it launches.

Each op goes into the earliest stage that its operands and the order of effects allow. Host and device stages
alternate, so that makes the fewest launches.
"""

from collections import defaultdict
from collections.abc import Sequence

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, structure
from tfgraph.dialect.declaration import Effect
from tfgraph.dialect.op import (
    LAUNCH,
    blocks,
    comes_from_constant,
    effect_of,
    inputs,
    is_constant,
    is_light,
    is_static,
    is_used,
    name_of,
    runs_on_host,
    terminator,
    walk,
)
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of, symbol
from tfgraph.dialect.types import type_of
from tfgraph.passes import transfers
from tfgraph.passes.inline import inline
from tfgraph.passes.resolve import resolve

DEVICE_FUNCTION = "tfg.device_function"

# The stages of one round. What is compiled anew for each shape is kept apart from what is compiled once.
HOST, STATIC, DYNAMIC = PHASES = range(3)


def partition(program: Program) -> None:
    resolve(program)
    if not any(DEVICE_FUNCTION in function.attributes for function in program.functions().values()):
        inline(program)
        split(program)


def split(program: Program) -> None:
    """Partitions a program that is resolved and has no calls."""
    with program.editing():
        for function in program.functions().values():
            body = body_of(function)
            transfers.remove_needless(body)
            _Splitter(program, function).block(body)
            transfers.insert(body)
            structure.update_signature(function)


def join(program: Program) -> None:
    """Turns launches back into calls, so that a stored partitioned module can be specialised like any other."""
    functions = program.functions()
    with program.editing():
        for op in [op for op in walk(program.module.body) if name_of(op) == LAUNCH]:
            with ir.InsertionPoint(op), op.location:
                results = structure.call(functions[op.attributes["callee"].value], list(op.operands))
                structure.replace(op, [structure.retyped(new, old.type) for new, old in zip(results, op.results)])


class _Splitter:
    def __init__(self, program: Program, function: ir.OpView) -> None:
        self.program, self.name = program, symbol(function)
        self.taken = set(program.functions())
        self.count = 0
        self.is_specialized = all(type_of(argument).is_static for argument in body_of(function).arguments)

    def block(self, block: ir.Block) -> None:
        end = terminator(block)
        constants = [op for op in block.operations if is_constant(op)]
        stages = schedule(block, self.is_specialized)
        for stage in sorted(stages):
            for op in stages[stage]:
                op.move_before(end)
        for stage in sorted(stages):
            if stage % len(PHASES) != HOST:
                self.launch(stages[stage])
            else:
                for inner in [inner for op in stages[stage] for inner in blocks(op)]:
                    self.block(inner)
        for op in constants:
            if not is_used(op.result):
                op.erase()

    def launch(self, ops: list[ir.OpView]) -> None:
        while (name := f"{self.name}_device_{self.count}") in self.taken:
            self.count += 1
        self.taken.add(name)
        results = _escaping(ops)
        with ops[0].location:
            arguments = outline(self.program.module, name, ops, results)
            attrs = {"callee": attributes.encode(name, "func")}
            launch = ir.Operation.create(
                LAUNCH, [v.type for v in results], arguments, attrs, ip=ir.InsertionPoint(ops[0])
            )
        for old, new in zip(results, launch.results):
            old.replace_all_uses_with(new)
        for op in reversed(ops):
            op.erase()


def schedule(block: ir.Block, is_specialized: bool = True) -> dict[int, list[ir.OpView]]:
    """The ops of each stage."""
    stages = defaultdict(list)
    ready: dict[ir.Value, int] = {}
    last_write = last_effect = 0
    for op in list(block.operations)[:-1]:
        if is_constant(op):
            continue
        effect = effect_of(op)
        after = {Effect.NONE: 0, Effect.WRITE: last_effect}.get(effect, last_write)
        earliest = max([after, *(ready.get(value, 0) for value in inputs(op))])
        stage = earliest + (_phase(op, earliest % len(PHASES), is_specialized) - earliest) % len(PHASES)
        stages[stage].append(op)
        ready.update(dict.fromkeys(op.results, stage))
        last_effect = last_effect if effect is Effect.NONE else max(last_effect, stage)
        last_write = stage if effect is Effect.WRITE else last_write
    return stages


def _phase(op: ir.OpView, earliest: int, is_specialized: bool) -> int:
    if runs_on_host(op):
        return HOST
    if is_specialized and (not is_static(op) or (earliest == DYNAMIC and is_light(op))):
        return DYNAMIC
    return STATIC


def _escaping(ops: Sequence[ir.OpView]) -> list[ir.Value]:
    """The results that are used by other ops than these."""
    inside, block = {op.operation for op in ops}, ops[0].operation.block

    def is_outside(user: ir.Operation) -> bool:
        while user.block != block:
            user = user.parent
        return user not in inside

    return [value for op in ops for value in op.results if any(is_outside(use.owner.operation) for use in value.uses)]


def outline(module: ir.Module, name: str, ops: Sequence[ir.OpView], results: Sequence[ir.Value]) -> list[ir.Value]:
    """Copies ops, and the constants they use, into a new device function. Returns the values to pass to it."""
    defined = {value for op in ops for value in op.results}
    used = dict.fromkeys(value for op in ops for value in inputs(op) if value not in defined)
    constants = {value: value.owner for value in used if comes_from_constant(value)}
    arguments = [value for value in used if value not in constants]

    def body(parameters: list[ir.Value]) -> list[ir.Value]:
        mapping = dict(zip(arguments, parameters))
        for op in (*constants.values(), *ops):
            copy = structure.clone(op, mapping)
            if attributes.HOST in copy.attributes:
                del copy.attributes[attributes.HOST]
        return [mapping[value] for value in results]

    function = structure.function(module, name, [type_of(value) for value in arguments], body, public=False)
    function.attributes[DEVICE_FUNCTION] = ir.UnitAttr.get()
    return arguments
