"""Elementwise arithmetic on two broadcast operands."""

from tfgraph.lowering import Value, lowers


@lowers("Add", "AddV2")
def add(x: Value, y: Value, /) -> Value:
    return x + y


@lowers("Sub")
def subtract(x: Value, y: Value, /) -> Value:
    return x - y


@lowers("Mul")
def multiply(x: Value, y: Value, /) -> Value:
    return x * y
