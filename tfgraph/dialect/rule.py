"""Rules: the functions that infer, evaluate, simplify, expand or lower an op.

A rule asks for what it needs by naming its parameters:

- Positional-only parameters, and `*args`, receive the op's operands in order. A list operand is one argument.
- Any other parameter receives the operand or attribute of that name, or its own default if the op has none.
- `result` and `results` receive the result types, and `node` the whole `Node`.
- A NumPy value is converted for a parameter annotated `int`, `float`, `bool` or `Ints`.

So a rule does not care whether a parameter operand has been folded, and the names show which attributes it honours.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfgraph.dialect.shapes import Ints

if TYPE_CHECKING:
    from tfgraph.dialect.node import Node

Converter = Callable[[Any], Any] | None

_CONVERTERS: dict[Any, Converter] = {
    key: converter
    for keys, converter in [
        ((int, "int"), lambda array: int(array.item())),
        ((float, "float"), lambda array: float(array.item())),
        ((bool, "bool"), lambda array: bool(array.item())),
        ((Ints, "Ints"), lambda array: tuple(array.ravel().tolist())),
    ]
    for key in keys
}


class Rule:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @functools.cached_property
    def _parameters(self) -> tuple[list[Converter], bool, dict[str, Converter]]:
        positional, variadic, named = [], False, {}
        for parameter in inspect.signature(self.function).parameters.values():
            converter = _CONVERTERS.get(parameter.annotation)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(converter)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                variadic = True
            else:
                named[parameter.name] = converter
        return positional, variadic, named

    @property
    def names(self) -> set[str]:
        return set(self._parameters[2])

    def __call__(self, node: Node, operands: Sequence[Any], /, wrap: Converter = None, **extras: Any) -> Any:
        """Applies the rule. `wrap` gives folded parameters the form that `operands` have."""

        def fetch(name: str, converter: Converter) -> Any:
            if name in node.slots:
                value = operands[node.slots[name]]
            elif wrap and name in node.op.parameters:
                value = wrap(node.values[name])
            else:
                value = node.values[name]
            return converter(value) if converter and isinstance(value, np.ndarray) else value

        positional, variadic, named = self._parameters
        ports = node.op.signature.operands
        converters = positional + [None] * (len(ports) - len(positional)) if variadic else positional
        keywords = {}
        for name, converter in named.items():
            if name in extras:
                keywords[name] = extras[name]
            elif name == "result" and "results" in extras:
                keywords[name] = extras["results"][0]
            elif name == "node":
                keywords[name] = node
            elif name in node.slots or name in node.values:
                keywords[name] = fetch(name, converter)
        return self.function(*(fetch(port.name, converter) for port, converter in zip(ports, converters)), **keywords)


def as_list(results: Any) -> list[Any]:
    """A rule returns its one result as it is, and several as a list or a tuple."""
    return list(results) if type(results) in (list, tuple) else [results]
