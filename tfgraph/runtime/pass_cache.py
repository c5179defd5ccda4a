"""The results of the slowest passes, kept between processes.

An entry is keyed by all that the passes can see: the module, an outline of the weights, the limits, and tfgraph's own
code. Weights are not stored, so a model that has been trained further finds the entry of its earlier self.
"""

import contextlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxlib.mlir import ir

from tfgraph import disk_cache
from tfgraph.dialect import OPS, Array
from tfgraph.dialect.program import Program, bytecode
from tfgraph.passes import pipelines
from tfgraph.passes.promote_variables import becomes_constant

MIN_MODULE_BYTES = 2**13  # The passes take a few milliseconds over a smaller module.


class _Outline(NamedTuple):
    """Stands for a weight, so that a pass which read its elements would fail rather than leave a stale entry."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def prepare(program: Program) -> None:
    """As `pipelines.prepare`."""
    weights = {name: _outlined(value) for name, value in program.globals.items()}
    _run(pipelines.prepare, program, weights)


def settle(program: Program) -> None:
    """As `pipelines.settle`."""
    _run(pipelines.settle, program, {})


def _outlined(value: Array) -> Array | _Outline:
    return value if becomes_constant(value.dtype, value.shape) else _Outline(value.dtype, value.shape)


def _run(pipeline: Callable[[Program], None], program: Program, weights: dict[str, Any]) -> None:
    key = _key(pipeline, program, weights)
    if key and (entry := disk_cache.load(key)):
        frozen, _, code = entry.partition(b"\n")
        with contextlib.suppress(ir.MLIRError):
            program.module = ir.Module.parse(code, program.module.context)
            program.frozen.update(json.loads(frozen))
            return
    pipeline(visible := Program(program.module, weights))
    program.frozen |= visible.frozen
    if key:
        disk_cache.store(key, json.dumps(sorted(visible.frozen)).encode() + b"\n" + bytecode(program.module))


def _key(pipeline: Callable[[Program], None], program: Program, weights: dict[str, Any]) -> str | None:
    if disk_cache.folder() is None or len(code := bytecode(program.module)) < MIN_MODULE_BYTES:
        return None
    if any(op.is_custom and name.encode() in code for name, op in OPS.items()):
        return None  # Its rules are the user's code, which may have changed.
    outline = [(n, w.dtype.str, w.shape, isinstance(w, _Outline) or w.tolist()) for n, w in weights.items()]
    return disk_cache.key_for((pipeline.__name__, outline), code)
