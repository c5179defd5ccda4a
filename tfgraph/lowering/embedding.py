"""Copies the `main` of a foreign StableHLO module into the function that is being lowered."""

from collections.abc import Sequence

from jaxlib.mlir import ir

from tfgraph.dialect import foreign_hlo, structure
from tfgraph.dialect.op import blocks, walk
from tfgraph.errors import Error
from tfgraph.lowering.hlo import Value


def inline(module: bytes | str, operands: Sequence[Value]) -> list[Value]:
    """Applies `main` at the insertion point. `module` is text, bytecode or a portable artifact, with static shapes."""
    parsed = foreign_hlo.parse(module)
    functions = foreign_hlo.functions(parsed)
    expected = [argument.type for argument in structure.body_of(functions["main"]).arguments]
    if expected != (found := [operand.ir.type for operand in operands]):
        raise Error(f"the StableHLO module takes {structure.show(expected)}, found {structure.show(found)}")

    def apply(name: str, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        body = structure.body_of(functions[name])
        mapping = dict(zip(body.arguments, arguments))
        *ops, end = body.operations
        for op in ops:
            if (results := expand(op, [mapping[value] for value in op.operands])) is not None:
                mapping.update(zip(op.results, results))
                continue
            for inner in [inner for block in blocks(structure.clone(op, mapping)) for inner in walk(block)]:
                with ir.InsertionPoint(inner):
                    results = expand(inner, list(inner.operands))
                if results is not None:
                    structure.replace(inner, results)
        return [mapping[value] for value in end.operands]

    def expand(op: ir.OpView, arguments: list[ir.Value]) -> list[ir.Value] | None:
        """What stands for an op that refers to the rest of its module: a function, or a mesh."""
        if callee := foreign_hlo.callee(op):
            return apply(callee, arguments)
        return arguments if foreign_hlo.is_sharding_hint(op) else None

    return list(map(Value, apply("main", [operand.ir for operand in operands])))
