"""Runs programs: specialises and compiles device functions, launches them through PjRt, and runs host ops between."""

from tfgraph.runtime.session import Session

__all__ = ["Session"]
