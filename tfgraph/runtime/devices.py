"""Finding the PjRt device that a user names."""

import re
from typing import Any

from tfgraph.errors import Error


def find_device(wanted: Any) -> Any:
    """`wanted` is None for the CPU, a name such as "cpu" or "gpu:0", or a `jax.Device`."""
    import jax

    if isinstance(wanted, jax.Device):
        return wanted
    named = re.fullmatch(r"([a-z]+)(?::(\d+))?", wanted.lower()) if isinstance(wanted, str) else None
    if wanted is not None and not named:
        raise Error(f"{wanted!r} is not a device; use a name such as 'cpu' or 'gpu:0', or a jax.Device")
    platform, index = (named[1], int(named[2] or 0)) if named else ("cpu", 0)
    try:
        devices = jax.local_devices(backend=platform)
    except RuntimeError:
        advice = "; install tfgraph[cuda] on a machine with an NVIDIA GPU" if platform in ("gpu", "cuda") else ""
        raise Error(f"there is no '{platform}' device{advice}") from None
    if index >= len(devices):
        raise Error(f"there is no device '{wanted}': this machine has {len(devices)} of that kind")
    return devices[index]
