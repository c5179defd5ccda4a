"""A loaded model as a part of a trace, a decorated function or a gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jaxlib.mlir import ir

from tfgraph.dialect import Effect, TensorType, attributes, dtypes, structure
from tfgraph.dialect.op import effect_of, node_of, terminator, walk
from tfgraph.dialect.ops.random import GENERATOR
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error, require
from tfgraph.frontend import host_calls, sites, staging
from tfgraph.frontend.cells import show
from tfgraph.frontend.dispatch import as_tensor
from tfgraph.frontend.tensor import Tensor, from_runtime, type_of_tensor
from tfgraph.runtime import Session
from tfgraph.runtime.function import Plan
from tfgraph.runtime.state import KERNELS


class Splicer:
    """The model's variables and tables become arguments, so that they remain those of its own session.

    A model with any other op that reaches for its session, such as one that writes files, is called from the host
    instead: in the user's program, that op would have the user's rights.
    """

    def __init__(self, session: Session, name: str, run: Plan) -> None:
        self._lock, self._handles = session.compiling, list[Tensor]()
        self._call: host_calls.HostFunction | None = None
        with self._lock, session.program.editing():
            self._program = session.program.copy([session.program.function(name)])
            function = self._program.function(name)
            function.attributes["sym_name"] = attributes.encode(staging.MAIN)
            if "arg_attrs" in function.attributes:
                del function.attributes["arg_attrs"]
            body = structure.body_of(function)
            self._results = list(map(type_of, terminator(body).operands))
            self.has_effect = any(effect_of(op) is not Effect.NONE for op in list(body.operations)[:-1])
            for op in list(walk(body)):
                node = node_of(op)
                if node is None or node.name not in KERNELS or "state" not in KERNELS[node.name].names:
                    continue
                if len(op.operands) or node.result_dtypes != [dtypes.resource] or "shared_name" not in node.values:
                    self._call = host_calls.HostFunction(lambda *arrays: _unwrapped(run(arrays)), "model")
                elif node.values["shared_name"] != GENERATOR:
                    handle = KERNELS[node.name](node, [], state=session.state, results=[type_of(op.result)])
                    self._handles.append(from_runtime(handle, dtypes.resource))
                    structure.replace(op, [body.add_argument(op.result.type, ir.Location.unknown())])
            structure.update_signature(function)

    def __call__(self, stage: staging.Stage, arguments: Sequence[Tensor]) -> list[Tensor]:
        if self._call:
            return host_calls.call(self._call, arguments, self._results)
        with self._lock:
            return stage.inline(self._program, staging.MAIN, [*arguments, *self._handles])


def as_input(name: str, value: Any, type: TensorType) -> Tensor:
    try:
        tensor = as_tensor(value, type.dtype)
        require(type_of_tensor(tensor).compatible(type), f"expected {show(type)}, found {show(type_of_tensor(tensor))}")
    except Error as error:
        raise sites.blame(Error(f"input '{name}': {error.message}")) from None
    return tensor


def _unwrapped(results: list[object]) -> object:
    return results[0] if len(results) == 1 else results
