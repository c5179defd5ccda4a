"""From `tfg` to StableHLO. `stablehlo.py` drives, `rules/` has a file for each op family, and `hlo` is the emitter."""

from tfgraph.lowering import hlo
from tfgraph.lowering.hlo import Value
from tfgraph.lowering.registry import lowers

__all__ = ["Value", "hlo", "lowers"]
