"""Gives each random generator's state a last argument and a last result, in functions with no other host op."""

from jaxlib.mlir import ir

from tfgraph.dialect import TensorType, dtypes, structure
from tfgraph.dialect.op import name_of, node_of, runs_on_host, terminator
from tfgraph.dialect.ops.random import GENERATOR
from tfgraph.dialect.program import Program

_STATE = TensorType(dtypes.uint64, (2,))


def expose_generator(program: Program) -> None:
    """Variables must have been promoted, so that no region reads or writes one."""
    with program.editing():
        for function in program.functions().values():
            *ops, _ = structure.body_of(function).operations
            accesses: dict[str, list[ir.OpView]] = {}
            for op in filter(runs_on_host, ops):
                accesses.setdefault(_variable_of(op), []).append(op)
            if all(name.partition("/")[0] == GENERATOR for name in accesses):
                for group in accesses.values():
                    _expose(function, group)


def _variable_of(op: ir.OpView) -> str:
    if name_of(op) in ("tfg.ReadVariableOp", "tfg.AssignVariableOp"):
        op = op.operands[0].owner
    node = None if isinstance(op, ir.Block) else node_of(op)
    return node.values["shared_name"] if node and node.name == "VarHandleOp" else ""


def _expose(function: ir.OpView, accesses: list[ir.OpView]) -> None:
    body = structure.body_of(function)
    state = body.add_argument(_STATE.to_mlir(), function.location)
    for op in accesses:
        if name_of(op) == "tfg.ReadVariableOp":
            op.result.replace_all_uses_with(state)
        elif name_of(op) == "tfg.AssignVariableOp":
            state = op.operands[1]
    end = terminator(body)
    results = [*end.operands, state]
    ir.Operation.create(name_of(end), operands=results, loc=end.location, ip=ir.InsertionPoint(end))
    for op in [end, *reversed(accesses)]:
        op.erase()
    type = ir.FunctionType.get([value.type for value in body.arguments], [value.type for value in results])
    function.attributes["function_type"] = ir.TypeAttr.get(type)
    for key in ("arg_attrs", "res_attrs"):
        if key in function.attributes:
            function.attributes[key] = ir.ArrayAttr.get([*function.attributes[key], ir.DictAttr.get({})])
