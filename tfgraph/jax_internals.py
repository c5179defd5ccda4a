"""Every private jax and jaxlib name that tfgraph uses, so that a new release can break only this file.

`jax` itself is imported on first use: `tfgraph-opt` and `tfgraph import` never need it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _chlo, _jax_mlir_ext, _mlir, _stablehlo

# For each op they wrap, the bindings try to import a module named after its dialect, and remember only success.
_mlir.globals.append_dialect_search_prefix("tfgraph.dialect")


@functools.cache
def _registry() -> ir.DialectRegistry:
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    return registry


def register_dialects(context: ir.Context) -> None:
    context.append_dialect_registry(_registry())
    context.get_dialect_descriptor("func")
    _stablehlo.register_dialect(context)
    _chlo.register_dialect(context)


def compile_and_load(code: bytes, device: Any, overrides: dict[str, Any]) -> Any:
    """Compiles StableHLO bytecode for one device. `overrides` are XLA options for this executable alone."""
    from jaxlib import xla_client

    options = xla_client.CompileOptions()
    options.device_assignment = xla_client.DeviceAssignment.create(np.array([[device.id]], np.int32))
    options.env_option_overrides = list(overrides.items())
    return device.client.compile_and_load(code, xla_client.DeviceList((device,)), options)


def uploader(shape: tuple[int, ...], dtype: Any, device: Any) -> Callable[[Any], Any]:
    """A function that puts NumPy arrays of one type on `device`: 64-bit safe, and a third of `device_put`'s cost."""
    import jax
    from jaxlib import xla_client

    aval = jax.core.ShapedArray(shape, dtype)
    sharding = jax.sharding.SingleDeviceSharding(device)
    put, devices = xla_client.batched_device_put, [device]
    return lambda array: put(aval, sharding, [array], devices, enable_x64=True)
