"""The `tfg` dialect: types, attributes, op declarations, inference and verification.

This module gathers what a file in `ops/` needs to declare its family.
"""

from tfgraph.dialect import dtypes, shapes
from tfgraph.dialect.builder import Symbol, build, constant
from tfgraph.dialect.declaration import OPS, Effect, declare, evaluates, expands, simplifies
from tfgraph.dialect.dense import Array
from tfgraph.dialect.dtypes import DType
from tfgraph.dialect.node import Node
from tfgraph.dialect.operand import Operand
from tfgraph.dialect.shapes import Dim, Dims, Ints, Shape
from tfgraph.dialect.types import TensorType

__all__ = [
    "OPS",
    "Array",
    "DType",
    "Dim",
    "Dims",
    "Effect",
    "Ints",
    "Node",
    "Operand",
    "Shape",
    "Symbol",
    "TensorType",
    "build",
    "constant",
    "declare",
    "dtypes",
    "evaluates",
    "expands",
    "shapes",
    "simplifies",
]

from tfgraph.dialect import ops  # noqa: F401  (The families import the names above.)
