"""Turns `tfg.graph_op` into named ops, and ops with function attributes into calls and regions."""

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, builder, functional, open_form, structure
from tfgraph.dialect.locations import blaming
from tfgraph.dialect.op import annotations_of, definition_of, name_of, node_of
from tfgraph.dialect.program import Program
from tfgraph.dialect.types import type_of
from tfgraph.errors import require
from tfgraph.passes.driver import rewrite_ops


def resolve(program: Program) -> bool:
    """Ops that are not declared stay open."""

    def rewrite(op: ir.OpView) -> bool:
        with blaming(op):
            return _resolve_declared(op) if definition_of(op) else _resolve_functional(program, op)

    with program.editing():
        return any([rewrite_ops(function, rewrite) for function in program.functions().values()])  # noqa: C419


def tensorflow_name(op: ir.OpView) -> str:
    if name_of(op) == open_form.NAME:
        return attributes.decode(op.attributes["op"]).partition(",")[0]
    return name_of(op).removeprefix("tfg.")


def _resolve_declared(op: ir.OpView) -> bool:
    if name_of(op) != open_form.NAME and "$" not in "".join(op.attributes.keys()):
        return False
    node = node_of(op)
    assert node
    with builder.in_place_of(op):
        structure.replace(op, builder.create(node, list(op.operands), [type_of(value) for value in op.results]))
    return True


def _resolve_functional(program: Program, op: ir.OpView) -> bool:
    if len(op.regions) or (name := tensorflow_name(op)) not in functional.NAMES:
        return False
    attrs = {key: attributes.decode(value) for key, value in attributes.of(op).items()}
    with ir.InsertionPoint(op), op.location:
        values = functional.build(name, list(op.operands), attrs, program.function)
        found, declared = [type_of(value) for value in values], [type_of(value) for value in op.results]
        fits = len(found) == len(declared) and all(a.compatible(b) for a, b in zip(found, declared))
        require(fits, f"the results are {structure.show(found)}, but are given as {structure.show(declared)}")
        built = op.operation.block.operations
        for key, value in annotations_of(op).items():
            (values[0].owner if values else built[list(built).index(op) - 1]).attributes[key] = value
        values = [structure.retyped(value, result.type) for value, result in zip(values, op.results)]
    structure.replace(op, values)
    return True
