"""Bounds on what an input may make tfgraph allocate. Each is set above what real models need."""

import os
from dataclasses import dataclass, fields

from tfgraph.errors import Error


@dataclass(slots=True)
class Limits:
    """Assign to a field, or set `TFGRAPH_` and its name in capitals in the environment."""

    max_nesting: int = 200
    max_nodes: int = 5_000_000
    max_folded_elements: int = 1024
    max_tensor_bytes: int = 16 * 2**30
    max_specializations: int = 256
    max_cache_bytes: int = 2**30

    def __post_init__(self) -> None:
        for field in fields(self):
            if (text := os.environ.get(f"TFGRAPH_{field.name.upper()}", "")).isdecimal():
                setattr(self, field.name, int(text))

    def check(self, name: str, amount: int, what: str) -> None:
        if amount > (limit := getattr(self, name)):
            raise Error(
                f"{what} is {amount:,}, over the limit of {limit:,}; "
                f"to allow it, raise tfgraph.limits.{name} or set TFGRAPH_{name.upper()}"
            )


limits = Limits()
