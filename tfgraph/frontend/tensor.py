"""Tensors."""

from typing import Any

import numpy as np

from tfgraph.dialect import Array, DType, Ints


class Tensor:
    """An immutable tensor."""

    def __init__(self, value: Any, dtype: DType) -> None:
        self._value, self._dtype = value, dtype

    @property
    def shape(self) -> Ints:
        return self._value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype.numpy

    def numpy(self) -> Array:
        return np.asarray(self._value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)


def from_runtime(value: Any, dtype: DType) -> Tensor:
    """Wraps a NumPy array, a device array or a handle that the runtime returned."""
    return Tensor(value, dtype)


def to_runtime(tensor: Tensor) -> Any:
    """The tensor's value, wherever it is."""
    return tensor._value
