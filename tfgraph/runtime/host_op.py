"""Runs one op on the host, through its kernel or its NumPy evaluator."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tfgraph.dialect import Node, Operand, TensorType, shapes
from tfgraph.errors import Error, Place
from tfgraph.runtime import kernels  # noqa: F401  (Importing the kernels registers them.)
from tfgraph.runtime.state import KERNELS, State

KEPT_SHAPES = 256

Prepared = tuple[list[TensorType], Callable[[list[Any]], Any]]


class HostOp:
    """Inference checks the operands, once for each combination of shapes and parameters, so rules need not."""

    def __init__(
        self, node: Node, place: Place, operands: Sequence[TensorType], results: Sequence[TensorType], state: State
    ) -> None:
        self._node, self._place, self._operands, self._results, self._state = node, place, operands, results, state
        self._kernel = KERNELS.get(node.name)
        self._parameters = [slot for name, slot in node.slots.items() if name in node.op.parameters]
        holds_only = node.op.kind == "storage"
        self._read = [index for index, type in enumerate(operands) if not type.dtype.on_host and not holds_only]
        self._inferred: dict[Hashable, Prepared] = {}

    @staticmethod
    def can_run(node: Node) -> bool:
        return node.name in KERNELS or node.op.evaluate is not None

    def __call__(self, frame: Any, operands: list[Any]) -> list[Any]:
        node = self._node
        for index in self._read:
            if type(operands[index]) is not np.ndarray:
                operands[index] = np.asarray(operands[index])
        try:
            key = (*[x.shape for x in operands], *[np.asarray(operands[index]).tobytes() for index in self._parameters])
            types, apply = self._inferred.get(key) or self._infer(key, operands)
            results = _quietly(node, apply, operands)
            for result, expected in zip(results, types):
                if result.shape != expected.shape and not shapes.compatible(result.shape, expected.shape):
                    raise Error(
                        f"the result has shape {shapes.show(result.shape)}, expected {shapes.show(expected.shape)}"
                    )
            return results
        except Error as error:
            raise error.at(self._place, node.name * (node.name != "Check")) from error.__cause__

    def _infer(self, key: Hashable, values: list[Any]) -> Prepared:
        rule = self._kernel or self._node.op.evaluate
        assert rule
        self._node.refuse_unread_attributes(rule)
        operands = [Operand(type._replace(shape=value.shape)) for type, value in zip(self._operands, values)]
        for index in self._parameters:
            operands[index].data = np.asarray(values[index])
        if len(self._inferred) >= KEPT_SHAPES:
            self._inferred.clear()
        types = [found.type.meet(declared) for found, declared in zip(self._node.infer(operands), self._results)]
        prepared = self._inferred[key] = types, rule.bind(self._node, results=types, state=self._state)
        return prepared


@np.errstate(all="ignore")
def _quietly(node: Node, apply: Callable[[list[Any]], Any], operands: list[Any]) -> list[Any]:
    return node.conform(apply(operands))
