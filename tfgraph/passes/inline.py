"""Replaces calls by copies of their callees, and removes the private functions that nothing refers to any more."""

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, structure
from tfgraph.dialect.op import CALL, annotations_of, definition_of, name_of, walk
from tfgraph.dialect.program import INITIALIZER, Program
from tfgraph.dialect.structure import body_of, symbol
from tfgraph.limits import limits
from tfgraph.passes.driver import rewrite_ops


def inline(program: Program) -> bool:
    with program.editing():
        functions = program.functions()
        order = program.callees_first()
        _check_size(order)

        def expand(op: ir.OpView) -> bool:
            if name_of(op) == "tfg.Retype":  # Only a call needs one, and it would stop inference.
                structure.replace(op, list(op.operands))
                return True
            if name_of(op) != CALL:
                return False
            with ir.InsertionPoint(op):
                _inline(op, body_of(functions[op.attributes["callee"].value]))
            return True

        changed = False
        for function in order:
            changed |= rewrite_ops(function, expand)
            structure.update_signature(function)
        referred = {name for function in order for name in _references(function)} if len(order) > 1 else set()
        for name, function in functions.items():
            if not (structure.is_public(function) or INITIALIZER in function.attributes or name in referred):
                function.erase()
        return changed


def _inline(call: ir.OpView, body: ir.Block) -> None:
    """The copies inherit the call's annotations, so `tfg.host` on a call covers all that it runs."""
    mapping = dict(zip(body.arguments, call.operands))
    inherited = annotations_of(call)
    *ops, end = body.operations
    for op in ops:
        copy = structure.clone(op, mapping)
        for name in inherited.keys() - set(copy.attributes) if inherited else ():
            copy.attributes[name] = inherited[name]
    structure.replace(call, [mapping[value] for value in end.operands])


def _references(function: ir.OpView) -> list[str]:
    values = [a for op in walk(body_of(function)) if not definition_of(op) for a in attributes.of(op).values()]
    values += [item for value in values if isinstance(value, ir.ArrayAttr) for item in value]
    return [value.value for value in values if isinstance(value, ir.FlatSymbolRefAttr)]


def _check_size(callees_first: list[ir.OpView]) -> None:
    sizes: dict[str, int] = {}
    for function in callees_first:
        ops = walk(body_of(function))
        size = sizes[symbol(function)] = sum(
            sizes[op.attributes["callee"].value] if name_of(op) == CALL else 1 for op in ops
        )
        limits.check("max_nodes", size, f"the number of ops in '{symbol(function)}' once its calls are inlined")
