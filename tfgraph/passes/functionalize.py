"""Turns Switch, Merge, Enter and Exit into `tfg.If` and `tfg.While`. The steps are in `dataflow/`."""

from jaxlib.mlir import ir

from tfgraph.dialect.op import blocks
from tfgraph.dialect.program import Program
from tfgraph.passes.dataflow import role
from tfgraph.passes.dataflow.branches import build_branches
from tfgraph.passes.dataflow.frames import innermost_frames
from tfgraph.passes.dataflow.guards import find_guards
from tfgraph.passes.dataflow.loops import build_loop


def functionalize(program: Program) -> None:
    with program.editing():
        pending = [block for function in program.functions().values() for block in blocks(function)]
        while pending:
            block = pending.pop()
            if any(map(role, block.operations)):
                _structure(block)
            pending += [inner for op in block.operations if len(op.regions) for inner in blocks(op)]


def _structure(block: ir.Block) -> None:
    """Loops go first, as their own Switches and Merges are not conditionals. Those inside them wait for their turn."""
    while frames := innermost_frames(block):
        for members in frames:
            build_loop(members)
    build_branches(block, find_guards(block))
