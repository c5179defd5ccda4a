"""Arrays to and from other libraries. Memory is shared only if nothing can write to it."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from tfgraph.dialect import Array, DType, dense, dtypes, literals
from tfgraph.errors import Error

ALIGNMENT = 64  # PjRt's CPU client takes memory that is aligned so without copying it.


def to_array(value: Any, dtype: DType | None = None) -> Array:
    """An array that will never change, from Python values, an array, or a DLPack producer."""
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return own(literals.as_array(import_dlpack(value), dtype), copy=True)
    if value is None:
        raise Error("cannot make a tensor from None")
    array = literals.as_array(value, dtype)
    is_foreign = hasattr(value, "__array__") and not isinstance(value, np.ndarray) and not _is_immutable(value)
    return own(array, copy=is_foreign)


def import_dlpack(producer: Any) -> Array:
    try:
        return np.asarray(producer) if _is_immutable(producer) else np.from_dlpack(producer)
    except (AttributeError, BufferError, RuntimeError, TypeError) as error:
        raise Error(f"cannot take a tensor from this {type(producer).__name__} through DLPack: {error}") from None


def own(array: Any, copy: bool = False) -> Array:
    """The array itself if it is read-only all the way down, and else a read-only copy."""
    if not copy and array.dtype.isnative and _is_frozen(array):
        return array
    if array.size > 1 and dense.stored_size(array) == 1:
        return np.broadcast_to(own(array[(0,) * array.ndim + (...,)], copy=True), array.shape)
    if array.nbytes < 1024 or array.dtype.kind == "O":
        made = array.copy()
    else:
        memory = np.empty(array.nbytes + ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % ALIGNMENT
        made = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        made[...] = array
        memory.flags.writeable = False
    made.flags.writeable = False
    return made


def _is_frozen(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        if array.flags.writeable if isinstance(array, np.ndarray) else not array.readonly:
            return False
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return array is None or isinstance(array, bytes) or _is_immutable(array)


def _is_immutable(value: Any) -> bool:
    jax = sys.modules.get("jax")
    return type(value).__module__.startswith("jaxlib") or (jax is not None and isinstance(value, jax.Array))


def is_placed(value: Any, dtype: DType | None = None) -> bool:
    """Whether the value is a `jax.Array` of this dtype that is best left where it is: on a mesh or an accelerator."""
    if not type(value).__module__.startswith("jaxlib") or not hasattr(value, "sharding"):
        return False
    first, *others = value.sharding.device_set
    return (bool(others) or first.platform != "cpu") and (dtype is None or value.dtype == dtype.numpy)


def read_only(value: Any) -> Array:
    array = np.asarray(value)
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


class _Unlocked:
    """Presents a read-only array as a writable one."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}


def export_dlpack(array: Array, **options: Any) -> Any:
    if array.dtype == dtypes.bfloat16.numpy:  # NumPy cannot export it.
        import jax

        return jax.device_put(array).__dlpack__(**options)
    if not array.flags.c_contiguous:
        array = np.ascontiguousarray(array)
    elif (options.get("max_version") or (0, 0)) < (1, 0):  # Before version 1, DLPack could not say "read-only".
        array = np.asarray(_Unlocked(array))
    return array.__dlpack__(**options)
