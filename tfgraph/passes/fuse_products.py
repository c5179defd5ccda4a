"""Hands each product with constant weights, and the elementwise ops that follow it, to a native kernel."""

import dataclasses
import itertools
import math

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, dtypes
from tfgraph.dialect.op import is_static, name_of, node_of, runs_on_host, walk
from tfgraph.dialect.program import Program
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.native import loader
from tfgraph.native.formulas import FORMULAS
from tfgraph.native.matching import MATCHERS, Match, match
from tfgraph.native.product import MAX_STEPS, Product, Spread, Step
from tfgraph.passes.dce import remove_dead
from tfgraph.passes.driver import each_function

MIN_WORK = 2**14  # Multiply-adds. XLA is as quick with fewer, and a small model then does without LLVM.


def fuse_products(program: Program) -> bool:
    kernels: loader.Kernels = {}
    each_function(program, lambda function: _fuse_all(function, kernels))
    loader.load(kernels)
    return bool(kernels)


def _fuse_all(function: ir.OpView, kernels: loader.Kernels) -> None:
    for op in [op for op in walk(body_of(function)) if name_of(op)[4:] in MATCHERS]:
        if (found := match(op)) and found.product.terms * _size(op.result) >= MIN_WORK and loader.is_available():
            _fuse(_with_followers(op, found.product.columns), found, kernels)
    if kernels:
        remove_dead(function)


def _size(value: ir.Value) -> int:
    return type_of(value).size or 0


def _with_followers(root: ir.OpView, columns: int) -> list[ir.OpView]:
    """The longest run of users, in the block's order, that a kernel can apply and of which only the last is needed."""
    ops, longest = [root], 1

    def other_users(of: list[ir.OpView]) -> list[ir.OpView]:
        return [use.owner for op in of for use in op.result.uses if use.owner not in ops]

    while len(ops) <= MAX_STEPS and (users := other_users(ops)):
        if any(user.operation.block != root.operation.block for user in users):
            break
        first = next(user for user in users if not any(other.is_before_in_block(user) for other in users))
        if not _can_follow(first, [op.result for op in ops], columns):
            break
        ops.append(first)
        if not other_users(ops[:-1]):
            longest = len(ops)
    return ops[:longest]


def _can_follow(op: ir.OpView, results: list[ir.Value], columns: int) -> bool:
    node = node_of(op)
    if not node or node.name not in FORMULAS or runs_on_host(op) or not is_static(op):
        return False
    if node.values.get("data_format", "NHWC") != "NHWC" or _size(op.result) != _size(results[0]):
        return False
    return all(value in results or _spread(value, op, columns) for value in op.operands)


def _spread(value: ir.Value, user: ir.OpView, columns: int) -> Spread | None:
    if type_of(value).dtype is not dtypes.float32:
        return None
    dims = tuple(itertools.dropwhile(lambda dim: dim == 1, type_of(value).dims))
    if not dims:
        return Spread.SCALAR
    if math.prod(dims) == columns and type_of(user.result).dims[-len(dims) :] == dims:
        return Spread.COLUMN
    return Spread.ELEMENT if _size(value) == _size(user.result) else None


def _fuse(ops: list[ir.OpView], found: Match, kernels: loader.Kernels) -> None:
    product, operands = _with_epilogue(found.product, ops)
    result = ops[-1].result
    name, kernel = loader.design(product, _size(result) // product.columns)
    kernels[name] = kernel
    with ir.InsertionPoint(ops[-1]), ops[0].location:
        buffers = [*found.inputs, _packed(found), *operands]
        result.replace_all_uses_with(build("NativeProduct", buffers, kernel=name, shape=type_of(result).dims).ir)
    for op in reversed(ops):
        op.erase()


def _with_epilogue(product: Product, ops: list[ir.OpView]) -> tuple[Product, list[Symbol]]:
    """The product that also applies the ops after the first, and their operands from elsewhere."""
    results, followers = [op.result for op in ops], ops[1:]
    uses = [[(v, None if v in results else _spread(v, op, product.columns)) for v in op.operands] for op in followers]
    operands = list(dict.fromkeys((value, spread) for used in uses for value, spread in used if spread))
    numbered = [(results[0], None), *operands, *((value, None) for value in results[1:])]
    steps = tuple(_step(op, tuple(map(numbered.index, used))) for op, used in zip(followers, uses))
    product = dataclasses.replace(product, operands=tuple(spread for _, spread in operands), epilogue=steps)
    return product, [Symbol(value) for value, _ in operands]


def _step(op: ir.OpView, inputs: tuple[int, ...]) -> Step:
    node = node_of(op)
    assert node
    return Step(node.name, inputs, tuple((name, x) for name, x in node.values.items() if isinstance(x, float)))


def _packed(found: Match) -> Symbol:
    """Ops on the weights alone, which `precompute_weights` will run."""
    (panels, terms, panel), columns = found.product.packed_shape, found.product.columns
    weights = found.weights
    if list(found.order) != sorted(found.order):
        weights = build("Transpose", weights, found.order)
    if spare := panels * panel - columns:
        weights = build("Pad", build("Reshape", weights, [terms, columns]), [[0, 0], [0, spare]])
    return build("Transpose", build("Reshape", weights, [terms, panels, panel]), [1, 0, 2])
