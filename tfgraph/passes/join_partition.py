"""Turns launches into calls, so that a module that was partitioned can be specialised and partitioned afresh."""

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.locations import blame
from tfgraph.dialect.op import CALL, LAUNCH, name_of, walk
from tfgraph.dialect.program import Program
from tfgraph.errors import UnsupportedError


def join_partition(program: Program) -> None:
    with program.editing():
        for op in [op for op in walk(program.module.body) if name_of(op) == LAUNCH]:
            callee = op.attributes["callee"]
            types = program.function(callee.value).attributes["function_type"].value
            if [value.type for value in op.operands] != types.inputs:
                raise blame(UnsupportedError("the operands must have exactly the types that the callee takes"), op)
            place = {"loc": op.location, "ip": ir.InsertionPoint(op)}
            call = ir.Operation.create(CALL, types.results, list(op.operands), {"callee": callee}, **place)
            structure.replace(op, list(call.results)[: len(op.results)])
