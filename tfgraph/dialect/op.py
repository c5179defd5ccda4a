"""Reading ops in the IR."""

from collections.abc import Iterator

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, open_form
from tfgraph.dialect.declaration import OPS, Effect, OpDef
from tfgraph.dialect.dense import Array
from tfgraph.dialect.locations import blame
from tfgraph.dialect.node import Node
from tfgraph.dialect.operand import Operand
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error

CONST, GLOBAL = "tfg.Const", "tfg.Global"
WHILE, IF, CASE, YIELD = "tfg.While", "tfg.If", "tfg.Case", "tfg.yield"
CALL, RETURN, LAUNCH = "func.call", "func.return", "tfg.launch"
CONTROL = (WHILE, IF, CASE)


def name_of(op: ir.OpView) -> str:
    return op.operation.name  # `op.name` would be the symbol of a function.


def definition_of(op: ir.OpView) -> OpDef | None:
    """The declaration of an op in named or open form. It is much quicker to find than the node."""
    name = op.operation.name
    if name == open_form.NAME:
        return node.op if (node := node_of(op)) else None
    return OPS.get(name[4:]) if name.startswith("tfg.") else None


def node_of(op: ir.OpView) -> Node | None:
    """The node of a declared op, in named or open form. Control flow, calls and unknown ops have none."""
    name = op.operation.name
    if name != open_form.NAME and not (name.startswith("tfg.") and name[4:] in OPS):
        return None
    try:
        stored = attributes.of(op)
        operands = tuple([type_of(value).dtype for value in op.operands])
        results = tuple([type_of(value).dtype for value in op.results])
        key = (name, operands, results, *stored, *map(hash, stored.values()))
        known = op.context.nodes
        if (node := known.get(key)) is None:
            name = name[4:]
            list_sizes: list[int] = []
            if name == "graph_op":
                text = attributes.decode(stored.pop("op")) if "op" in stored else None
                name, list_sizes = open_form.split_name(text, len(operands))
                if name not in OPS:
                    return None
            attrs = {
                key: attributes.decode(value) for key, value in stored.items() if not attributes.is_annotation(key)
            }
            attrs = open_form.consume_suffixes(OPS[name], attrs)
            node = known[key] = Node(OPS[name], operands, attrs, list_sizes, results)
        return node
    except Error as error:
        raise blame(error, op) from None


def annotations_of(op: ir.OpView) -> dict[str, ir.Attribute]:
    return {name: op.attributes[name] for name in op.attributes.keys() if attributes.is_annotation(name)}  # noqa: SIM118


def producer(value: ir.Value) -> ir.OpView | None:
    owner = value.owner
    return None if isinstance(owner, ir.Block) else owner


def constant_value(value: ir.Value) -> Array | None:
    op = producer(value)
    node = node_of(op) if op is not None and name_of(op) in (CONST, open_form.NAME) else None
    return node.values["value"] if node and node.name == "Const" else None


def operand_of(value: ir.Value) -> Operand:
    """What the value's type, and the constant that defines it if any, say about it."""
    constant = constant_value(value)
    type = type_of(value)
    return Operand(type) if constant is None else Operand.constant(constant, type.dtype)


def is_used(value: ir.Value) -> bool:
    return next(iter(value.uses), None) is not None


def blocks(op: ir.OpView) -> list[ir.Block]:
    return [block for region in op.regions for block in region.blocks] if len(op.regions) else []


def terminator(block: ir.Block) -> ir.OpView:
    return block.operations[-1]


def walk(block: ir.Block) -> Iterator[ir.OpView]:
    """Every op in the block, each before the ops in its regions."""
    for op in list(block.operations):
        yield op
        if len(op.regions):
            for inner in blocks(op):
                yield from walk(inner)


def inputs(op: ir.OpView) -> list[ir.Value]:
    """The op's operands, and the values from outside that its regions use."""
    used = dict.fromkeys(op.operands)
    for block in blocks(op):
        local = set(block.arguments)
        for inner in block.operations:
            used.update((value, None) for value in inputs(inner) if value not in local)
            local.update(inner.results)
    return list(used)


def effect_of(op: ir.OpView) -> Effect:
    if definition := definition_of(op):
        return definition.effect
    name = name_of(op)
    if name in CONTROL and len(op.regions):
        return max(
            (effect_of(inner) for block in blocks(op) for inner in list(block.operations)[:-1]), default=Effect.NONE
        )
    if name == CALL:
        callee = ir.SymbolTable(_module_of(op))[op.attributes["callee"].value]
        return max(map(effect_of, list(blocks(callee)[0].operations)[:-1]), default=Effect.NONE)
    return Effect.WRITE  # Terminators, and ops of which nothing is known.


def runs_on_host(op: ir.OpView) -> bool:
    if attributes.HOST in op.attributes:
        return True
    if name_of(op) in (CONST, GLOBAL):  # Each has a node of its own, which would be slow to make.
        return type_of(op.result).dtype.on_host
    if node := node_of(op):
        return node.on_host
    if name_of(op) not in (*CONTROL, YIELD, RETURN):
        return True
    return any(type_of(value).dtype.on_host for value in op.operands) or any(
        runs_on_host(inner) for block in blocks(op) for inner in block.operations
    )


def required_constants(op: ir.OpView) -> list[ir.Value]:
    """The parameter operands that have not folded, and without whose values the op cannot be compiled."""
    definition = definition_of(op)
    if definition is None or not definition.parameters or (node := node_of(op)) is None:
        return []
    optional = node.op.run_time_parameters if all(type_of(value).is_static for value in op.results) else ()
    names = [name for name in node.slots if name in node.op.parameters and name not in optional]
    return [value for name in names if constant_value(value := op.operands[node.slots[name]]) is None]


def is_constant(op: ir.OpView) -> bool:
    """Whether the op is a constant or a weight, which each side of a partition can have for itself."""
    return name_of(op) in (CONST, GLOBAL) and not runs_on_host(op)


def comes_from_constant(value: ir.Value) -> bool:
    return (op := producer(value)) is not None and is_constant(op)


def is_light(op: ir.OpView) -> bool:
    """Whether the host can run the op without compiling anything."""
    if node := node_of(op):
        return node.op.evaluate is not None or node.on_host or name_of(op) in (CONST, GLOBAL)
    return all(is_light(inner) for block in blocks(op) for inner in block.operations)


def is_static(op: ir.OpView) -> bool:
    """Whether every shape and parameter that XLA needs is known, in the op's regions too."""
    for value in (*op.operands, *op.results):
        if not type_of(value).is_static:
            return False
    for block in blocks(op):
        if not all(type_of(value).is_static for value in block.arguments) or not all(map(is_static, block.operations)):
            return False
    return not required_constants(op)


def _module_of(op: ir.OpView) -> ir.Operation:
    while (parent := op.parent) is not None:
        op = parent
    return op.operation
