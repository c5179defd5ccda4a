"""Reading StableHLO modules that others wrote."""

from __future__ import annotations

from jaxlib.mlir import ir

from tfgraph import jax_internals
from tfgraph.dialect import structure
from tfgraph.dialect.op import CALL, name_of
from tfgraph.errors import Error


def parse(code: bytes | str) -> ir.Module:
    """Text, bytecode or a portable artifact, read into the current context."""
    try:
        return jax_internals.parse_stablehlo(code.encode() if isinstance(code, str) else code, ir.Context.current)
    except (ir.MLIRError, ValueError, RuntimeError) as error:
        raise Error(f"cannot read the StableHLO module: {str(error)[:300]}") from None


def functions(module: ir.Module) -> dict[str, ir.OpView]:
    found = {
        structure.symbol(op): op
        for op in module.body.operations
        if name_of(op) == "func.func" and len(op.regions[0].blocks) == 1
    }
    if "main" not in found:
        raise Error("the StableHLO module has no function 'main'")
    return found


def callee(op: ir.OpView) -> str | None:
    """The function that a call or a composite stands for."""
    key = {CALL: "callee", "stablehlo.composite": "decomposition"}.get(name_of(op))
    return op.attributes[key].value if key else None


def custom_call_target(op: ir.OpView) -> str | None:
    return op.attributes["call_target_name"].value if name_of(op) == "stablehlo.custom_call" else None


def is_sharding_hint(op: ir.OpView) -> bool:
    return name_of(op) in ("sdy.sharding_constraint", "sdy.reshard") or custom_call_target(op) == "Sharding"
