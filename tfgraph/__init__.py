"""A compiler for TensorFlow-style graphs."""

from tfgraph.errors import Error, UnsupportedError
from tfgraph.limits import limits

__all__ = ["Error", "UnsupportedError", "limits"]
