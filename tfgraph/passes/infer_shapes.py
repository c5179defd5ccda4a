"""Gives every value the most exact type that inference finds."""

from jaxlib.mlir import ir

from tfgraph.dialect import attributes
from tfgraph.dialect.analysis import Analysis
from tfgraph.dialect.op import CONTROL, name_of
from tfgraph.dialect.program import Program
from tfgraph.dialect.types import type_of
from tfgraph.passes.driver import each_function


def infer_shapes(program: Program) -> bool:
    return each_function(program, lambda function: refine_types(Analysis(function)))


def refine_types(analysis: Analysis, defer_faults: bool = False) -> bool:
    """With `defer_faults`, a fault in a branch or a loop is raised only if the op runs, as in TensorFlow.

    The host then drives the enclosing op, and compiles no region until it gets there.
    """
    for op, error in analysis.faults.items():
        if not defer_faults or name_of(op.parent) not in CONTROL:
            raise error
        op.parent.attributes[attributes.HOST] = ir.UnitAttr.get()
    changed = False
    for value, known in analysis.known.items():
        if known.type != type_of(value):
            value.set_type(known.type.to_mlir())
            changed = True
    return changed
