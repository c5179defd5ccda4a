"""Copies of a function for the shapes that arrive, and for the values of the arguments that XLA needs as constants."""

from collections.abc import Mapping, Sequence

from jaxlib.mlir import ir

from tfgraph.dialect import TensorType, builder, dtypes, structure
from tfgraph.dialect.dense import Array
from tfgraph.dialect.op import IF, is_light, name_of, producer, required_constants, runs_on_host, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.shapes import Shape
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of

MANY_BRANCHES = 8
MAX_MODE_FLAGS = 2  # Each may double the compiles.


def specialize(program: Program, name: str, shapes: Sequence[Shape], values: Mapping[int, Array]) -> Program:
    """A program with the one function, whose arguments have these shapes and, by index, these values."""
    copy = program.copy([program.function(name)])
    function = copy.function(name)
    body = body_of(function)
    with copy.editing(), ir.InsertionPoint.at_block_begin(body):
        for argument, shape in zip(body.arguments, shapes):
            argument.set_type(type_of(argument)._replace(shape=shape).to_mlir())
        for index, value in values.items():
            argument = body.arguments[index]
            argument.replace_all_uses_with(builder.constant(value, type_of(argument).dtype).ir)
        structure.update_signature(function)
    return copy


def constant_arguments(function: ir.OpView) -> list[int]:
    """The arguments that are parameters of device ops, or the few numbers from which a parameter is worked out."""
    body = body_of(function)
    arguments = {argument: index for index, argument in enumerate(body.arguments)}
    found: set[ir.Value] = set()
    for op in walk(body):
        for parameter in required_constants(op):
            if not runs_on_host(op):
                found |= {parameter} if parameter in arguments else _sources(parameter, arguments)
    return sorted(arguments[value] for value in found)


def mode_flags(function: ir.OpView) -> list[int]:
    """The boolean arguments that choose many branches, as `is_training` does. Without the branches, layers can fuse."""
    found = []
    for index, argument in enumerate(body_of(function).arguments):
        branches = sum(name_of(use.owner) == IF for use in argument.uses)
        if type_of(argument) == TensorType(dtypes.bool_, ()) and branches >= MANY_BRANCHES:
            found.append(index)
    return found if len(found) <= MAX_MODE_FLAGS else []


def _sources(parameter: ir.Value, arguments: Mapping[ir.Value, int]) -> set[ir.Value]:
    """The arguments behind a value, or none if it depends on anything that constant folding would not settle."""
    seen, pending = {parameter}, [parameter]
    while pending:
        value = pending.pop()
        op, type = producer(value), type_of(value)
        if op is None:
            if value not in arguments or type.dtype.on_host or (type.size or 0) > (8 if type.dtype.is_integer else 1):
                return set()
        elif len(op.regions) or runs_on_host(op) or not is_light(op) or name_of(op) == "tfg.Global":
            return set()
        else:
            pending += set(op.operands) - seen
            seen.update(op.operands)
    return seen & arguments.keys()
