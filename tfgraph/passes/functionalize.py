"""Turns Switch, Merge, Enter and Exit into `tfg.If` and `tfg.While`. The steps are in `dataflow/`."""

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.op import CALL, RETURN, blocks, name_of, walk
from tfgraph.dialect.program import Program
from tfgraph.passes.dataflow import role
from tfgraph.passes.dataflow.branches import build_branches
from tfgraph.passes.dataflow.frames import innermost_frames
from tfgraph.passes.dataflow.guards import find_guards
from tfgraph.passes.dataflow.loops import build_loop


def functionalize(program: Program) -> None:
    with program.editing():
        functions = program.functions()
        for function in functions.values():
            changed, pending = False, blocks(function)
            while pending:
                block = pending.pop()
                if any(map(role, block.operations)):
                    _structure(block)
                    changed = True
                pending += [inner for op in block.operations if len(op.regions) for inner in blocks(op)]
            if changed:
                _restore_types(function, functions)


def _structure(block: ir.Block) -> None:
    """Loops go first, as their own Switches and Merges are not conditionals. Those inside them wait for their turn."""
    while frames := innermost_frames(block):
        for members in frames:
            build_loop(members)
    build_branches(block, find_guards(block))


def _restore_types(function: ir.OpView, functions: dict[str, ir.OpView]) -> None:
    """Calls and returns must match a function's type exactly, which the value behind a removed op need not."""
    for op in walk(structure.body_of(function)):
        with ir.InsertionPoint(op), op.location:
            if name_of(op) == CALL:
                for index, type in enumerate(_type(functions[op.attributes["callee"].value]).inputs):
                    op.operands[index] = structure.retyped(op.operands[index], type)
            elif name_of(op) == RETURN:  # Inference sees through an Identity, and would stop at a Retype.
                for index, type in enumerate(_type(function).results):
                    if op.operands[index].type != type:
                        op.operands[index] = ir.Operation.create("tfg.Identity", [type], [op.operands[index]]).result


def _type(function: ir.OpView) -> ir.FunctionType:
    return function.attributes["function_type"].value
