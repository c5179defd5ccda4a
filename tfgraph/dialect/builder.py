"""Building ops at MLIR's current insertion point and location."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect import attributes, dense, dtypes, literals
from tfgraph.dialect.declaration import OPS, OpDef
from tfgraph.dialect.dense import Array
from tfgraph.dialect.dtypes import DType
from tfgraph.dialect.node import Node
from tfgraph.dialect.op import CONST, annotations_of, constant_value, node_of, operand_of, producer
from tfgraph.dialect.signature import Port
from tfgraph.dialect.types import TensorType, Typed, type_of

Template = Callable[[Sequence[ir.Value]], list[ir.Value]]

_annotations: contextvars.ContextVar[Mapping[str, ir.Attribute]] = contextvars.ContextVar("annotations")


def _binary(name: str, reflected: bool = False) -> Any:
    return lambda self, other: build(name, other, self) if reflected else build(name, self, other)


class Symbol(Typed):
    """A value in the IR, with operators that build ops."""

    __slots__ = ("ir",)
    __array_priority__ = 100

    def __init__(self, value: ir.Value) -> None:
        self.ir = value

    @property
    def type(self) -> TensorType:
        return type_of(self.ir)

    @property
    def value(self) -> Array | None:
        """The elements, if a constant defines this value."""
        return constant_value(self.ir)

    @property
    def has_one_use(self) -> bool:
        return sum(1 for _ in zip(self.ir.uses, "12")) == 1

    def match(self, *names: str) -> dict[str, Any] | None:
        """If one of the named ops defines this value: its operands and attributes by name, and its name as `op`."""
        op = producer(self.ir)
        node = None if op is None or attributes.HOST in op.attributes else node_of(op)
        if op is None or node is None or node.name not in names:
            return None
        operands = [Symbol(value) for value in op.operands]
        return {"op": node.name, **node.values, **{name: operands[slot] for name, slot in node.slots.items()}}

    __add__, __radd__ = _binary("AddV2"), _binary("AddV2", True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", True)
    __truediv__, __rtruediv__ = _binary("RealDiv"), _binary("RealDiv", True)
    __lt__, __le__ = _binary("Less"), _binary("LessEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterEqual")

    def __neg__(self) -> Symbol:
        return build("Neg", self)


def build(name: str, /, *operands: Any, **keywords: Any) -> Any:
    """Builds a declared op, and returns its `Symbol`, or a list of them unless it always has one result.

    Operands go by position or by name. A Python or NumPy value becomes a constant of the dtype that the other operands
    imply, or the attribute of a parameter.
    """
    op = OPS[name]
    given = dict(zip([port.name for port in op.signature.operands], operands)) | keywords
    values: list[ir.Value] = []
    sizes = []
    implied = _implied_dtypes(op, given)
    for port in op.signature.operands:
        if port.name in op.parameters and not isinstance(given[port.name], Symbol):
            continue
        items = given.pop(port.name) if port.count else [given.pop(port.name)]
        sizes += [len(items)] if port.count else []
        values += [(item if isinstance(item, Symbol) else constant(item, implied(port))).ir for item in items]
    results = list(map(Symbol, create(Node(op, [type_of(value).dtype for value in values], given, sizes), values)))
    return results[0] if len(op.signature.results) == 1 and not op.signature.results[0].count else results


def _implied_dtypes(op: OpDef, given: Mapping[str, Any]) -> Any:
    known = {name: given[name] for name in op.signature.structural if isinstance(given.get(name), DType)}
    for port in op.signature.operands:
        for item in given[port.name] if port.count else [given[port.name]]:
            if isinstance(item, Symbol) and isinstance(port.type, str) and port.count != port.type:
                known.setdefault(port.type, item.dtype)

    def dtype_of(port: Port) -> DType | None:
        return known.get(port.type) if isinstance(port.type, str) else port.type

    return dtype_of


def constant(value: Any, dtype: DType | None = None) -> Symbol:
    array = literals.as_array(value, dtype)
    dtype = dtype or dtypes.as_dtype(array.dtype)
    attrs = {"value": dense.encode(array), **_annotations.get({})}
    return Symbol(ir.Operation.create(CONST, [TensorType(dtype, array.shape).to_mlir()], [], attrs).result)


def create(
    node: Node,
    operands: Sequence[ir.Value],
    results: Sequence[TensorType] | None = None,
    extra: Mapping[str, Any] | None = None,
) -> list[ir.Value]:
    """Creates the op for a node. Result types are inferred unless given, and `extra` holds annotations."""
    if results is None:
        results = [result.type for result in node.infer([operand_of(value) for value in operands])]
    return template(node, results, extra)(operands)


def template(node: Node, results: Sequence[TensorType], extra: Mapping[str, Any] | None = None) -> Template:
    """Creates any number of ops that differ only in their operands."""
    attrs = {**_annotations.get({}), **{name: attributes.encode(value) for name, value in (extra or {}).items()}}
    for name, value in node.attrs_to_store().items():
        if name in node.op.parameters:
            attrs[name] = attributes.encode_parameter(np.asarray(value))
        else:
            attrs[name] = attributes.encode(value, node.op.signature.attrs[name].kind)
    types = [type.to_mlir() for type in results]
    return lambda operands: list(ir.Operation.create(f"tfg.{node.name}", types, operands, attrs).results)


@contextlib.contextmanager
def in_place_of(op: ir.OpView) -> Iterator[None]:
    """Ops built inside go before `op`, and inherit its location, its `__device` and its other annotations."""
    token = _annotations.set(annotations_of(op))
    try:
        with ir.InsertionPoint(op), op.location:
            yield
    finally:
        _annotations.reset(token)
