"""The folding rule: a parameter operand that is constant becomes the attribute of the same name."""

from jaxlib.mlir import ir

from tfgraph.dialect import builder, structure
from tfgraph.dialect.declaration import OPS
from tfgraph.dialect.node import Node
from tfgraph.dialect.op import constant_value, definition_of, node_of
from tfgraph.dialect.program import Program
from tfgraph.dialect.types import type_of
from tfgraph.passes.driver import rewrite_program


def fold_operands(program: Program) -> bool:
    return rewrite_program(program, fold)


def fold(op: ir.OpView) -> bool:
    definition = definition_of(op)
    if definition is None or not definition.parameters or not (node := node_of(op)):
        return False
    operands = list(op.operands)
    candidates = {
        name: constant_value(operands[slot]) for name, slot in node.slots.items() if name in node.op.parameters
    }
    folded = {name: value for name, value in candidates.items() if value is not None}
    if len(folded) == len(candidates) and definition.folds_to:
        definition = OPS[definition.folds_to]
    elif not folded:
        return False
    gone = {node.slots[name] for name in folded}
    rest = [value for index, value in enumerate(operands) if index not in gone]
    new = Node(
        definition, [type_of(value).dtype for value in rest], node.attrs_to_store() | folded, (), node.result_dtypes
    )
    with builder.in_place_of(op):
        structure.replace(op, builder.create(new, rest, [type_of(value) for value in op.results]))
    return True
