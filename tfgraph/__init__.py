"""A compiler for TensorFlow-style graphs."""

from tfgraph.errors import Error, UnsupportedError
from tfgraph.frontend.model import load
from tfgraph.frontend.spec import TensorSpec
from tfgraph.frontend.tensor import Tensor
from tfgraph.limits import limits
from tfgraph.runtime.profiling import profile

__all__ = ["Error", "Tensor", "TensorSpec", "UnsupportedError", "limits", "load", "profile"]
