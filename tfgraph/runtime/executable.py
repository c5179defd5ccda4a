"""A device function with static shapes, compiled and bound to its weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxlib.mlir import ir

from tfgraph import jax_internals
from tfgraph.dialect.structure import body_of
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error
from tfgraph.lowering.hlo.faults import error_for
from tfgraph.lowering.stablehlo import lower
from tfgraph.runtime import profiling
from tfgraph.runtime.compiler import compile_module

if TYPE_CHECKING:
    from tfgraph.runtime.session import Session


class Executable:
    def __init__(self, session: Session, function: ir.OpView, device: Any) -> None:
        with session.compiling:
            module = ir.Module.create(ir.Location.unknown(function.context))
            lowered = lower(function, module, platform=device.platform if session.tuned else "")
            types = [type_of(argument) for argument in body_of(function).arguments]
            self._weights = [session.weight(name, device) for name in lowered.weights]
            self._loaded = compile_module(module, device)
        self._checks = lowered.checks
        self._uploaders = [jax_internals.uploader(type.dims, type.dtype.numpy, device) for type in types]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        if profiling.ACTIVE:
            profiling.count("launches")
        buffers = [put(x) if type(x) is np.ndarray else x for put, x in zip(self._uploaders, arguments)]
        try:
            results = self._loaded.execute(buffers + self._weights)
            flag = int(np.asarray(results.pop())) if self._checks else 0
        except RuntimeError as error:
            raise Error(f"the device failed: {str(error)[:500]}") from None
        if flag:
            raise error_for(flag, self._checks)
        return results
