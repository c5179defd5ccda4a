"""Building and changing functions, calls and structured control flow.

`tfg.While` has a condition and a body, which both take the loop's state as block arguments. `tfg.If` and `tfg.Case`
have a region for each branch, and no operand but the selector. Every region ends in `tfg.yield`, and may use any value
that is defined before its op.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from jaxlib.mlir import ir

from tfgraph.dialect import attributes
from tfgraph.dialect.op import CALL, RETURN, WHILE, YIELD, blocks, name_of, terminator, walk
from tfgraph.dialect.types import TensorType, type_of
from tfgraph.errors import Error

Values = Sequence[ir.Value]
Body = Callable[[list[ir.Value]], Values]


def function(
    module: ir.Module, name: str, arguments: Sequence[TensorType], body: Body, public: bool = True
) -> ir.OpView:
    """Appends a function to the module. `body` builds its ops, and returns its results."""
    attrs = {"sym_name": attributes.encode(name), "function_type": ir.TypeAttr.get(ir.FunctionType.get([], []))}
    attrs |= {} if public else {"sym_visibility": attributes.encode("private")}
    op = ir.Operation.create("func.func", attributes=attrs, regions=1, ip=ir.InsertionPoint(module.body))
    fill(op.regions[0], arguments, body, RETURN)
    update_signature(op)
    return op


def fill(region: ir.Region, arguments: Sequence[TensorType], body: Body, end: str = YIELD) -> Values:
    """Gives an empty region its block."""
    block = region.blocks.append(*(type.to_mlir() for type in arguments))
    with ir.InsertionPoint(block):
        results = body(list(block.arguments))
        ir.Operation.create(end, operands=list(results))
    return results


def body_of(function: ir.OpView) -> ir.Block:
    return function.regions[0].blocks[0]


def symbol(function: ir.OpView) -> str:
    return function.attributes["sym_name"].value


def is_public(function: ir.OpView) -> bool:
    return "sym_visibility" not in function.attributes or function.attributes["sym_visibility"].value == "public"


def update_signature(function: ir.OpView) -> None:
    """Makes the function's type that of its arguments and of the values it returns."""
    body = body_of(function)
    type = ir.FunctionType.get([value.type for value in body.arguments], [v.type for v in terminator(body).operands])
    function.attributes["function_type"] = ir.TypeAttr.get(type)


def call(callee: ir.OpView, arguments: Values) -> list[ir.Value]:
    type = callee.attributes["function_type"].value
    if len(arguments) != len(type.inputs):
        raise Error(f"the function '{symbol(callee)}' takes {len(type.inputs)} arguments, found {len(arguments)}")
    operands = [retyped(value, wanted) for value, wanted in zip(arguments, type.inputs)]
    return list(
        ir.Operation.create(CALL, type.results, operands, {"callee": attributes.encode(symbol(callee), "func")}).results
    )


def retyped(value: ir.Value, type: ir.Type) -> ir.Value:
    """The value with another, compatible type. MLIR wants a call's operands to match its callee exactly."""
    return value if value.type == type else ir.Operation.create("tfg.Retype", [type], [value]).result


def while_(initial: Values, condition: Body, body: Body, state: Sequence[TensorType] | None = None) -> list[ir.Value]:
    """A loop. Unless `state` gives its types, shapes are left for inference to find."""
    if state is None:
        state = [TensorType(type_of(value).dtype, None) for value in initial]
    op = ir.Operation.create(WHILE, [type.to_mlir() for type in state], list(initial), regions=2)
    fill(op.regions[0], state, condition)
    fill(op.regions[1], state, body)
    return list(op.results)


def branch(name: str, selector: ir.Value, branches: Sequence[Callable[[], Values]]) -> list[ir.Value]:
    """A `tfg.If` or a `tfg.Case`, whose result types are those that the branches share."""
    draft = ir.Operation.create(name, [], [selector], regions=len(branches))
    types: list[TensorType] | None = None
    for region, build in zip(draft.regions, branches):
        found = [type_of(value) for value in fill(region, [], lambda _, build=build: build())]  # type: ignore[misc]
        if types is not None and [type.dtype for type in types] != [type.dtype for type in found]:
            raise Error(f"the branches give different types: {show(types)} and {show(found)}")
        types = found if types is None else [a.join(b) for a, b in zip(types, found)]
    op = recreate(draft, [selector], [type.to_mlir() for type in types or ()])
    draft.erase()
    return list(op.results)


def recreate(op: ir.OpView, operands: Values, results: Sequence[ir.Type]) -> ir.OpView:
    """A copy of `op`, placed before it, with other operands and results. It takes over the op's regions."""
    at = ir.InsertionPoint(op)
    new = ir.Operation.create(
        name_of(op), results, list(operands), attributes.of(op), None, len(op.regions), op.location, at
    )
    for block, region in zip(blocks(op), new.regions):
        block.append_to(region)
    return new


def set_yield(block: ir.Block, values: Values) -> None:
    old = terminator(block)
    ir.Operation.create(name_of(old), operands=list(values), loc=old.location, ip=ir.InsertionPoint(old))
    old.erase()


def clone(op: ir.OpView, mapping: dict[ir.Value, ir.Value]) -> ir.OpView:
    """Copies `op` to the insertion point. `mapping` replaces its inputs, and gains its results."""
    new = op.clone()
    for user in [new, *(inner for block in blocks(new) for inner in walk(block))]:
        remap(user, mapping)
    mapping.update(zip(op.results, new.results))
    return new


def remap(op: ir.OpView, mapping: Mapping[ir.Value, ir.Value]) -> None:
    operands = op.operands
    for index, value in enumerate(operands):
        if (new := mapping.get(value)) is not None:
            operands[index] = new


def splice(block: ir.Block, arguments: Values) -> list[ir.Value]:
    """Copies a block's ops to the insertion point, and returns what it would have yielded."""
    mapping = dict(zip(block.arguments, arguments))
    *ops, end = block.operations
    for op in ops:
        clone(op, mapping)
    return [mapping.get(value, value) for value in end.operands]


def replace(op: ir.OpView, values: Values) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def show(types: Sequence[TensorType]) -> str:
    return f"({', '.join(map(str, types))})"
