"""Variables. Every other op on them expands to these reads and assignments."""

from tfgraph.dialect import DType, Effect, Operand, Shape, Symbol, TensorType, build, declare, dtypes, expands, shapes
from tfgraph.errors import require


def held(resource: Operand, dtype: DType) -> TensorType:
    """The type of the tensor in a variable."""
    content = resource.type.content or TensorType(dtype, None)
    require(content.dtype is dtype, f"the variable holds {content.dtype}, not {dtype}")
    return content


@declare("VarHandleOp", ignores="container debug_name allowed_devices")
def handle(dtype: DType, shape: Shape) -> TensorType:
    return TensorType(dtypes.resource, (), TensorType(dtype, shape))


@declare("ReadVariableOp", effect=Effect.READ, kind="storage")
def read(resource: Operand, dtype: DType) -> TensorType:
    return held(resource, dtype)


@declare("AssignVariableOp", effect=Effect.WRITE, kind="storage", ignores="validate_shape")
@declare("AssignAddVariableOp", "AssignSubVariableOp", effect=Effect.WRITE)
def assign(resource: Operand, value: Operand) -> None:
    shapes.same([held(resource, value.dtype).shape, value.shape], "the shapes of the variable and of the value")


@expands("AssignAddVariableOp")
def assign_add(resource: Symbol, value: Symbol) -> list[Symbol]:
    return build("AssignVariableOp", resource, build("ReadVariableOp", resource, dtype=value.dtype) + value)


@expands("AssignSubVariableOp")
def assign_sub(resource: Symbol, value: Symbol) -> list[Symbol]:
    return build("AssignVariableOp", resource, build("ReadVariableOp", resource, dtype=value.dtype) - value)


@declare("VarIsInitializedOp", effect=Effect.READ)
def is_initialized() -> Shape:
    return ()
