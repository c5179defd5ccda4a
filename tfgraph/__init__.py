"""A compiler for TensorFlow-style graphs."""

import os as _os

# As `jax` does, and before jaxlib is loaded: each new PjRt client would announce itself on stderr.
_os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")

from tfgraph.errors import Error, UnsupportedError
from tfgraph.frontend import nn, ops, random, summary
from tfgraph.frontend.arrays import (
    abs,
    arange,
    argmax,
    argmin,
    broadcast_to,
    ceil,
    clip,
    concatenate,
    cos,
    einsum,
    exp,
    expand_dims,
    expm1,
    eye,
    floor,
    full,
    isfinite,
    isnan,
    linspace,
    log,
    log1p,
    matmul,
    max,
    maximum,
    mean,
    min,
    minimum,
    ones,
    ones_like,
    pad,
    reshape,
    round,
    sigmoid,
    sign,
    sin,
    split,
    sqrt,
    square,
    stack,
    stop_gradient,
    sum,
    tanh,
    transpose,
    where,
    zeros,
    zeros_like,
)
from tfgraph.frontend.builder import Builder, Client, Computation, Executable
from tfgraph.frontend.checkpoints import restore, save
from tfgraph.frontend.custom_ops import register_op
from tfgraph.frontend.dispatch import op
from tfgraph.frontend.extraction.copies import ImplicitCopyWarning
from tfgraph.frontend.extraction.function import function
from tfgraph.frontend.extraction.host_functions import host
from tfgraph.frontend.gradients import grad, value_and_grad
from tfgraph.frontend.json_format import from_json, to_json
from tfgraph.frontend.model import load
from tfgraph.frontend.parameters import Parameterized, key_paths, parameter, update
from tfgraph.frontend.spec import TensorSpec
from tfgraph.frontend.tensor import Tensor, from_dlpack, tensor
from tfgraph.frontend.traces import Trace, trace
from tfgraph.limits import limits
from tfgraph.runtime.function import RecompileWarning
from tfgraph.runtime.profiling import profile

__all__ = [
    "Builder",
    "Client",
    "Computation",
    "Error",
    "Executable",
    "ImplicitCopyWarning",
    "Parameterized",
    "RecompileWarning",
    "Tensor",
    "TensorSpec",
    "Trace",
    "UnsupportedError",
    "abs",
    "arange",
    "argmax",
    "argmin",
    "broadcast_to",
    "ceil",
    "clip",
    "concatenate",
    "cos",
    "einsum",
    "exp",
    "expand_dims",
    "expm1",
    "eye",
    "floor",
    "from_dlpack",
    "from_json",
    "full",
    "function",
    "grad",
    "host",
    "isfinite",
    "isnan",
    "key_paths",
    "limits",
    "linspace",
    "load",
    "log",
    "log1p",
    "matmul",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "nn",
    "ones",
    "ones_like",
    "op",
    "ops",
    "pad",
    "parameter",
    "profile",
    "random",
    "register_op",
    "reshape",
    "restore",
    "round",
    "save",
    "sigmoid",
    "sign",
    "sin",
    "split",
    "sqrt",
    "square",
    "stack",
    "stop_gradient",
    "sum",
    "summary",
    "tanh",
    "tensor",
    "to_json",
    "trace",
    "transpose",
    "update",
    "value_and_grad",
    "where",
    "zeros",
    "zeros_like",
]


def __dir__() -> list[str]:
    return __all__
