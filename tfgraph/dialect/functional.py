"""TensorFlow's ops that take functions as attributes, in terms of calls and structured control flow."""

from collections.abc import Callable, Mapping
from typing import Any

from jaxlib.mlir import ir

from tfgraph.dialect import dtypes, structure
from tfgraph.dialect.builder import constant
from tfgraph.dialect.op import CASE, IF
from tfgraph.dialect.structure import Values, call
from tfgraph.dialect.types import type_of
from tfgraph.errors import require

NAMES = frozenset(
    [
        "While",
        "StatelessWhile",
        "If",
        "StatelessIf",
        "Case",
        "StatelessCase",
        "PartitionedCall",
        "StatefulPartitionedCall",
    ]
)


def build(
    name: str, operands: Values, attrs: Mapping[str, Any], function: Callable[[str], ir.OpView]
) -> list[ir.Value]:
    """Builds the op called `name`. `function` finds a function by the name that an attribute gives."""

    def attr(key: str) -> Any:
        require(attrs.get(key), f"missing attribute '{key}'")
        return attrs[key]

    if name.endswith("Call"):
        return call(function(attr("f")), operands)
    if name.endswith("While"):
        condition, body = function(attr("cond")), function(attr("body"))
        return structure.while_(
            operands, lambda state: list(map(_truth, call(condition, state))), lambda state: call(body, state)
        )
    require(operands, "expected an operand that selects the branch")
    selector, *arguments = operands
    names = attr("branches") if name.endswith("Case") else (attr("then_branch"), attr("else_branch"))

    def calling(callee: ir.OpView) -> Callable[[], Values]:
        return lambda: call(callee, arguments)

    return structure.branch(CASE if name.endswith("Case") else IF, selector, [calling(function(n)) for n in names])


def _truth(value: ir.Value) -> ir.Value:
    """TensorFlow's While takes any tensor for a condition, and reads it as an If does."""
    if type_of(value).dtype is dtypes.bool_:
        return value
    return structure.branch(IF, value, [lambda: [constant(True).ir], lambda: [constant(False).ir]])[0]
