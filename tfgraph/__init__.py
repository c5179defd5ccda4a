"""A compiler for TensorFlow-style graphs."""

from tfgraph.errors import Error, UnsupportedError
from tfgraph.frontend.dispatch import op
from tfgraph.frontend.model import load
from tfgraph.frontend.spec import TensorSpec
from tfgraph.frontend.tensor import Tensor, from_dlpack, tensor
from tfgraph.limits import limits
from tfgraph.runtime.profiling import profile

__all__ = [
    "Error",
    "Tensor",
    "TensorSpec",
    "UnsupportedError",
    "from_dlpack",
    "limits",
    "load",
    "op",
    "profile",
    "tensor",
]
