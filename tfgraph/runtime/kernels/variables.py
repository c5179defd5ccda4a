"""Variables. Each holds whatever array it was last given, so one that a launch computes stays on the device."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tfgraph.dialect import DType
from tfgraph.errors import Error, require
from tfgraph.runtime.state import Handle, State, kernel


@dataclass(eq=False)
class Variable(Handle):
    name: str
    value: Any = None


def _variable(resource: Any) -> Variable:
    if not isinstance(resource, Variable):
        raise Error("the resource is not a variable")
    return resource


@kernel("VarHandleOp")
def handle(shared_name: str, state: State) -> Variable:
    return state.resource(
        ("variable", shared_name), lambda: Variable(shared_name, state.program.globals.get(shared_name))
    )


@kernel("ReadVariableOp")
def read(resource: Variable, dtype: DType) -> Any:
    value = _variable(resource).value
    require(value is not None, f"the variable '{resource.name}' has no value: it was neither restored nor assigned")
    if value.dtype != dtype.numpy:
        raise Error(f"the variable '{resource.name}' holds {value.dtype}, not {dtype}")
    return value


@kernel("AssignVariableOp")
def assign(resource: Variable, value: Any) -> None:
    _variable(resource).value = value.copy() if isinstance(value, np.ndarray) else value  # It may be the caller's.


@kernel("VarIsInitializedOp")
def is_initialized(resource: Variable) -> bool:
    return _variable(resource).value is not None
