"""StableHLO to PjRt executables. Functions that lower to the same code share one."""

import hashlib
import io
import threading
from collections import OrderedDict
from typing import Any

from jaxlib.mlir import ir

from tfgraph import jax_internals
from tfgraph.errors import UnsupportedError
from tfgraph.runtime import profiling

KEPT = 64

_recent: OrderedDict[tuple[bytes, Any], Any] = OrderedDict()
_lock = threading.Lock()


def compile_module(module: ir.Module, device: Any) -> Any:
    stream = io.BytesIO()
    module.operation.write_bytecode(stream)
    code = stream.getvalue()
    key = (hashlib.sha256(code).digest(), device)
    profiling.count("compiles")
    with _lock:
        executable = _recent.pop(key, None)
    if executable is None:
        try:
            executable = jax_internals.compile_and_load(code, device, {})
        except RuntimeError as error:
            raise UnsupportedError(f"XLA cannot compile this graph: {str(error)[:500]}") from None
    with _lock:
        _recent[key] = executable
        while len(_recent) > KEPT:
            _recent.popitem(last=False)
    return executable
