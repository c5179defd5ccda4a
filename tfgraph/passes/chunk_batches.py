"""Runs the front of a network on a few rows of a large batch at a time, in a loop.

XLA takes one block for all the temporaries of a call. Past 32 MB the C library maps that block afresh each time, and
the page faults cost as much as the arithmetic.
"""

from jaxlib.mlir import ir

from tfgraph.dialect import Node, Operand, Symbol, build, builder, structure
from tfgraph.dialect.op import (
    comes_from_constant,
    inputs,
    is_static,
    node_of,
    operand_of,
    runs_on_host,
)
from tfgraph.dialect.program import Program
from tfgraph.dialect.types import TensorType, type_of
from tfgraph.errors import Error
from tfgraph.passes.driver import each_function

BUDGET_BYTES = 30 * 2**20
LIVE_ACTIVATIONS = 3


def chunk_batches(program: Program) -> None:
    each_function(program, _chunk)


def _chunk(function: ir.OpView) -> None:
    body = structure.body_of(function)
    if not len(body.arguments) or not (first := type_of(body.arguments[0])).is_static or not first.shape:
        return
    batch = first.dims[0]
    sources = [
        value for value in body.arguments if (type_of(value).shape or ())[:1] == (batch,) and type_of(value).is_static
    ]
    front = _front(body, sources, batch) if batch > 1 else []
    largest = max(((type := type_of(op.result)).size or 0) * type.dtype.numpy.itemsize for op in front) if front else 0
    fitting = BUDGET_BYTES * batch // max(1, LIVE_ACTIVATIONS * largest)
    if fitting >= batch or all((node := node_of(op)) and node.op.evaluate for op in front):
        return
    rows = max(size for size in range(1, max(fitting, 1) + 1) if batch % size == 0)
    inside = {op.operation for op in front}
    results = [op.result for op in front if any(use.owner.operation not in inside for use in op.result.uses)]
    if sum((type_of(value).size or 0) * type_of(value).dtype.numpy.itemsize for value in results) > 2 * largest:
        return
    with ir.InsertionPoint.at_block_begin(body), front[0].location:
        whole = _loop(front, sources, results, batch, rows)
    for old, new in zip(results, whole):
        old.replace_all_uses_with(new)
    for op in reversed(front):
        op.erase()


def _front(body: ir.Block, sources: list[ir.Value], batch: int) -> list[ir.OpView]:
    """The ops that work row by row on the sources, on each other and on constants."""
    batched, front = set(sources), []
    for op in list(body.operations)[:-1]:
        if batched.isdisjoint(op.operands) or len(op.results) != 1 or runs_on_host(op) or not is_static(op):
            continue
        shared = [value for value in inputs(op) if value not in batched]
        if all(map(comes_from_constant, shared)) and _keeps_rows(op, batched, batch):
            batched.add(op.result)
            front.append(op)
    return front


def _keeps_rows(op: ir.OpView, batched: set[ir.Value], batch: int) -> bool:
    node, result = node_of(op), type_of(op.result)
    if node is None or not node.op.row_wise or result.dims[:1] != (batch,):
        return False
    if node.op.kind != "elementwise" and len(result.dims) == 1 and len(type_of(op.operands[0]).dims) == 1:
        return False  # To a softmax, for one, a vector is a single row.
    operands = [Operand(_with_rows(type_of(v), 1)) if v in batched else operand_of(v) for v in op.operands]
    ranks = {operand.rank for operand, value in zip(operands, op.operands) if value in batched}
    if node.op.kind == "elementwise" and ranks != {len(result.dims)}:
        return False
    try:
        return _resized(node, result, 1).infer(operands)[0].type == _with_rows(result, 1)
    except Error:
        return False


def _with_rows(type: TensorType, rows: int) -> TensorType:
    return type._replace(shape=(rows, *type.dims[1:]))


def _resized(node: Node, result: TensorType, rows: int) -> Node:
    return Node(node.op, [result.dtype], {"shape": _with_rows(result, rows).dims}) if node.name == "Reshape" else node


def _loop(
    front: list[ir.OpView], sources: list[ir.Value], results: list[ir.Value], batch: int, rows: int
) -> list[ir.Value]:
    def corner(start: Symbol, value: Symbol) -> Symbol:
        return build("Pack", [start, *[0] * (len(value.type.dims) - 1)])

    def step(state: list[ir.Value]) -> list[ir.Value]:
        start, *wholes = map(Symbol, state)
        parts = {
            source.ir: build("XlaDynamicSlice", source, corner(start, source), _with_rows(source.type, rows).dims).ir
            for source in map(Symbol, sources)
        }
        for op in front:
            node = node_of(op)
            assert node
            operands = [parts[value] if value in parts else value.owner.clone().result for value in op.operands]
            with op.location:
                [parts[op.result]] = builder.create(_resized(node, type_of(op.result), rows), operands)
        pairs = zip(wholes, (Symbol(parts[value]) for value in results))
        return [
            (start + rows).ir,
            *(build("XlaDynamicUpdateSlice", old, new, corner(start, new)).ir for old, new in pairs),
        ]

    blanks = [build("Fill", type.dims, builder.constant(0, type.dtype)).ir for type in map(type_of, results)]
    initial = [builder.constant(0).ir, *blanks]
    return structure.while_(initial, lambda state: [(Symbol(state[0]) < batch).ir], step, [*map(type_of, initial)])[1:]
