"""Runs one op on the host, through its kernel or its NumPy evaluator."""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tfgraph.dialect import Node, Operand, TensorType, shapes
from tfgraph.errors import Error, Place
from tfgraph.runtime import kernels  # noqa: F401  (Importing the kernels registers them.)
from tfgraph.runtime.state import KERNELS, State

KEPT_SHAPES = 256
_shape = operator.attrgetter("shape")

Apply = Callable[[list[Any]], list[Any]]


class HostOp:
    """Inference checks the operands, once for each combination of shapes and parameters, so rules need not."""

    def __init__(
        self, node: Node, place: Place, operands: Sequence[TensorType], results: Sequence[TensorType], state: State
    ) -> None:
        self._node, self._place, self._operands, self._results, self._state = node, place, operands, results, state
        self._parameters = [slot for name, slot in node.slots.items() if name in node.op.parameters]
        holds_only = node.op.kind == "storage"
        self._read = [index for index, type in enumerate(operands) if not type.dtype.on_host and not holds_only]
        self._has_floats = any(type.dtype.is_float or type.dtype.is_complex for type in (*operands, *results))
        self._prepared: dict[Hashable, Apply] = {}

    @staticmethod
    def can_run(node: Node) -> bool:
        return node.name in KERNELS or node.op.evaluate is not None

    def __call__(self, frame: Any, operands: list[Any]) -> list[Any]:
        for index in self._read:
            if type(operands[index]) is not np.ndarray:
                operands[index] = np.asarray(operands[index])
        key = tuple(map(_shape, operands))
        for index in self._parameters:
            key += (np.asarray(operands[index]).tobytes(),)
        try:
            return (self._prepared.get(key) or self._prepare(key, operands))(operands)
        except Error as error:
            raise error.at(self._place, self._node.name * (self._node.name != "Check")) from error.__cause__

    def _prepare(self, key: Hashable, values: list[Any]) -> Apply:
        node = self._node
        rule = KERNELS.get(node.name) or node.op.evaluate
        assert rule
        if not self._prepared:
            node.refuse_unread_attributes(rule)
        elif len(self._prepared) >= KEPT_SHAPES:
            self._prepared.clear()
        operands = [Operand(TensorType(t.dtype, value.shape, t.content)) for t, value in zip(self._operands, values)]
        for index in self._parameters:
            operands[index].data = np.asarray(values[index])
        types = [found.type.meet(declared) for found, declared in zip(node.infer(operands), self._results)]
        apply = _checked(node, rule.bind(node, results=types, state=self._state), types)
        self._prepared[key] = apply = functools.partial(_quietly, apply) if self._has_floats else apply
        return apply


@np.errstate(all="ignore")
def _quietly(apply: Apply, operands: list[Any]) -> list[Any]:
    return apply(operands)


def _checked(node: Node, apply: Callable[[list[Any]], Any], types: list[TensorType]) -> Apply:
    dtype, shape = (types[0].dtype.numpy, types[0].shape) if len(types) == 1 else (None, None)

    def run(operands: list[Any]) -> list[Any]:
        found = apply(operands)
        if type(found) is np.ndarray and found.dtype is dtype and found.shape == shape:  # As nearly always.
            return [found]
        results = node.conform(found)
        for result, expected in zip(results, types):
            if not shapes.compatible(result.shape, expected.shape):
                raise Error(f"the result has shape {shapes.show(result.shape)}, expected {shapes.show(expected.shape)}")
        return results

    return run
