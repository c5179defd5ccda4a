"""The steps of `--tfg-functionalize`. `tfgraph.dialect.ops.dataflow` declares the ops that they remove."""

from jaxlib.mlir import ir

from tfgraph.dialect import open_form
from tfgraph.dialect.op import name_of, node_of

_NAMES = ("Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond", "After", "Previous", "BackEdge")
_ROLES = {f"tfg.{prefix}{name}": name for name in _NAMES for prefix in ("", "Ref")}


def role(op: ir.OpView | None) -> str:
    """Which dataflow op this is, whether it is in named, open or Ref form; nothing for any other op."""
    if op is None:
        return ""
    name = name_of(op)
    return _ROLES.get(f"tfg.{node.name}" if name == open_form.NAME and (node := node_of(op)) else name, "")


def is_identity(op: ir.OpView) -> bool:
    return (node := node_of(op)) is not None and node.name == "Identity"
