"""Graph program extraction: an interpreter that runs a Python function's source on stand-ins, and stages its ops.

| module | job |
| --- | --- |
| `function`, `extraction`, `copies` | the decorator, one extracted program, and its transfers |
| `source`, `statements`, `expressions`, `rows` | the interpreter |
| `calls`, `origins`, `objects`, `operators`, `overloads`, `library` | Python's semantics |
| `values`, `scalars`, `failures`, `attempt` | run-time values, and the retreat to constants |
| `control`, `forms`, `heap` | branches and loops, and the state that they carry |
| `outside`, `guards`, `sharing` | what the function reads and writes beyond itself |
| `host`, `host_functions`, `templates` | Python that runs at each call |
"""

# The interpreter's modules call one another, and load in this order.
from tfgraph.frontend.extraction import values  # noqa: F401
from tfgraph.frontend.extraction.calls import convert

__all__ = ["convert"]
