"""The Python API.

An op goes from `tensor` through `dispatch`, and then waits in `lazy` or is emitted by `staging`.
"""

from tfgraph.frontend import tensor  # noqa: F401  (It and `dispatch` need each other, and it must come first.)
