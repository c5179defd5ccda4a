"""Where device functions run, and how arrays get there and back."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfgraph import jax_internals
from tfgraph.dialect import TensorType, dtypes
from tfgraph.dialect.program import Program
from tfgraph.errors import Error

Launcher = Callable[[list[Any]], list[Any]]


class Device:
    """A device of JAX's. Its values are `jax.Array`s."""

    def __init__(self, pjrt: Any) -> None:
        self.pjrt = pjrt
        self.platform: str = pjrt.platform

    def identity(self) -> str:
        """What an executable depends on, beside its code and the host's processor."""
        return f"{self.platform} {self.pjrt.client.platform_version} {self.pjrt.device_kind} {self.pjrt.id}"

    def distribute(self, program: Program, name: str) -> None:
        """Lets a mesh say how a specialised function is split."""

    def places(self, executable: Any, count: int) -> Sequence[Device]:
        """Where each of an executable's arguments must be."""
        return [self] * count

    def compile(self, code: bytes, options: dict[str, Any]) -> Any:
        return jax_internals.compile_and_load(code, self.pjrt, options)

    def deserialize(self, data: bytes, options: dict[str, Any]) -> Any:
        return jax_internals.deserialize(data, self.pjrt, options)

    def uploader(self, type: TensorType) -> Callable[[Any], Any]:
        put, here = jax_internals.uploader(type.dims, type.dtype.numpy, self.pjrt), {self.pjrt}

        def upload(value: Any) -> Any:
            # The launch may outlast the call, after which the caller is free to reuse its array.
            return value if hasattr(value, "devices") and value.devices() == here else put(detached(np.asarray(value)))

        return upload

    def launcher(self, executable: Any, results: Sequence[TensorType]) -> Launcher:
        return jax_internals.launcher(executable, [(type.dims, type.dtype.numpy) for type in results], self.pjrt)


class HostCpu(Device):
    """The default device. A launch returns when it is done, and its values are NumPy views of PjRt's buffers.

    That saves a hand-over between threads on each call, and the import of `jax` at start-up.
    """

    def uploader(self, type: TensorType) -> Callable[[Any], Any]:
        put = jax_internals.uploader(type.dims, type.dtype.numpy, self.pjrt)
        return lambda value: put(value if value.__class__ is np.ndarray else np.asarray(value))

    def downloader(self, type: TensorType) -> Callable[[Any], Any]:
        return jax_internals.numpy_view if type.dtype is dtypes.bfloat16 else np.asarray

    def launcher(self, executable: Any, results: Sequence[TensorType]) -> Launcher:
        launch, views = super().launcher(executable, results), list(map(self.downloader, results))
        return lambda buffers: [view(buffer) for view, buffer in zip(views, launch(buffers))]


def detached(value: Any) -> Any:
    """The value, copied if it is an array that someone could still write to."""
    owner = value
    while isinstance(owner, np.ndarray):
        if owner.flags.writeable or owner.base is None:
            return value.copy()
        owner = owner.base
    return value


@functools.cache
def host_cpu() -> HostCpu:
    return HostCpu(jax_internals.synchronous_cpu())


@functools.cache
def _of_jax(pjrt: Any) -> Device:
    return Device(pjrt)


def find_device(wanted: Any) -> Device:
    """`wanted` is None for the CPU, a name such as "cpu" or "gpu:0", a `jax.Device` or a mesh of them."""
    if isinstance(wanted, Device):
        return wanted
    if wanted is None or (isinstance(wanted, str) and wanted.lower() in ("cpu", "cpu:0")):
        return host_cpu()
    import jax

    if isinstance(wanted, jax.Device):
        return _of_jax(wanted)
    if isinstance(wanted, jax.sharding.Mesh):
        from tfgraph.runtime.mesh import MeshDevice

        return MeshDevice(wanted)
    if not (named := re.fullmatch(r"([a-z]+)(?::(\d+))?", wanted.lower()) if isinstance(wanted, str) else None):
        raise Error(f"{wanted!r} is not a device; use a name such as 'cpu' or 'gpu:0', a jax.Device or a Mesh")
    platform, index = named[1], int(named[2] or 0)
    try:
        devices = jax.local_devices(backend=platform)
    except RuntimeError:
        advice = "; install tfgraph[cuda] on a machine with an NVIDIA GPU" if platform in ("gpu", "cuda") else ""
        raise Error(f"there is no '{platform}' device{advice}") from None
    if index >= len(devices):
        raise Error(f"there is no device '{wanted}': this machine has {len(devices)} of that kind")
    return _of_jax(devices[index])
