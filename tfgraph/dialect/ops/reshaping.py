"""Ops that read or change a tensor's shape, and keep its elements in their order."""

from tfgraph.dialect import (
    Array,
    DType,
    Ints,
    Operand,
    Shape,
    Symbol,
    TensorType,
    declare,
    evaluates,
    shapes,
    simplifies,
)
from tfgraph.errors import Error, require


@declare("Shape")
def shape_of(x: Operand, /, out_type: DType) -> Operand | Shape:
    return (None,) if x.shape is None else Operand.vector(x.shape, out_type)


@evaluates("Shape")
def evaluate_shape(x: Array, /) -> list[Ints]:
    return [x.shape]


@declare("Reshape", parameters="shape", kind="movement")
def reshape(tensor: Operand, shape: Operand) -> Shape:
    require((shape.rank or 0) <= 1, f"'shape' must be a vector, found shape {shapes.show(shape.shape)}")
    if (wanted := shape.ints()) is None:
        return None
    if wanted.count(-1) > 1 or any(dim is not None and dim < -1 for dim in wanted):
        raise Error(f"'shape' may hold one -1 and no other negative number, found {shapes.show(wanted)}")
    size, known, spare = tensor.size, shapes.product([dim for dim in wanted if dim != -1]), None
    if size is not None and known is not None:
        if known == 0 and -1 in wanted and size == 0:  # TensorFlow leaves the zeros on both sides out of the count.
            spare = shapes.product([dim for dim in tensor.shape or () if dim != 0])
            rest = shapes.product([dim for dim in wanted if dim not in (0, -1)])
            spare = None if spare is None or rest is None else spare // rest
        elif known and -1 in wanted and size % known == 0:
            spare = size // known
        elif size != known:
            raise Error(f"cannot reshape {shapes.show(tensor.shape)} ({size} elements) to {shapes.show(wanted)}")
    return tuple(spare if dim == -1 else dim for dim in wanted)


@evaluates("Reshape")
def evaluate_reshape(x: Array, /, result: TensorType) -> Array:
    return x.reshape(result.dims)


@simplifies("Reshape")
def same_shape(x: Symbol, /, result: TensorType, shape: Symbol | Array) -> Symbol | None:
    return x if result.is_static and x.type == result and not isinstance(shape, Symbol) else None
