"""Reverse mode for a loop whose count is not known when it is compiled, so that no buffer can hold its history.

The backward pass computes the states again. It keeps a stack of them, each halfway between the one below and the
iteration that is due, so `n` iterations cost about `n log2(n) / 2` steps and `log2(n)` states.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

_SLOTS = 33  # Enough for any count that an int32 holds.
Step = Callable[[Any, Any], Any]


def reversible_while(test: Step, step: Step, fixed: Any, state: Any) -> Any:
    """As `lax.while_loop`. Both functions take `fixed`, which holds every tracer that they use, and the state."""

    @jax.custom_vjp
    def loop(fixed: Any, state: Any) -> Any:
        with jax.enable_x64(True):
            return lax.while_loop(functools.partial(test, fixed), functools.partial(step, fixed), state)

    def forward(fixed: Any, state: Any) -> tuple[Any, Any]:
        with jax.enable_x64(True):
            count, last = reversible_while(
                lambda fixed, counted: test(fixed, counted[1]),
                lambda fixed, counted: (counted[0] + 1, step(fixed, counted[1])),
                fixed,
                (np.int32(0), state),
            )
        return last, (fixed, state, count)

    def backward(saved: Any, cotangent: Any) -> tuple[Any, Any]:
        fixed, first, count = saved
        with jax.enable_x64(True):
            return _retrace(step, fixed, first, count, cotangent)

    loop.defvjp(forward, backward)
    return loop(fixed, state)


def _inexact(tree: Any, values: Any = None) -> Any:
    """The tree, or `values` of its structure, with None in the places of integers and booleans."""
    chosen = tree if values is None else values
    return jax.tree.map(lambda x, value: value if jnp.issubdtype(x.dtype, jnp.inexact) else None, tree, chosen)


def _merged(tree: Any, inexact: Any) -> Any:
    return jax.tree.map(lambda old, new: old if new is None else new, tree, inexact)


def _retrace(step: Step, fixed: Any, first: Any, count: Any, cotangent: Any) -> tuple[Any, Any]:
    """The stack holds pairs of an iteration's number and its state. `end` iterations are yet to be undone."""

    def read(stack: Any, depth: Any) -> Any:
        return jax.tree.map(lambda slots: lax.dynamic_index_in_dim(slots, depth, keepdims=False), stack)

    def advance(given: Any, walk: Any) -> Any:
        (fixed, end), (stack, depth, (number, state)) = given, walk
        reached = (number + 1, step(fixed, state))
        below = stack[0][depth]
        stack = jax.tree.map(lambda slots, x: lax.dynamic_update_index_in_dim(slots, x, depth + 1, 0), stack, reached)
        return stack, depth + (number + 1 == below + (end - below) // 2), reached

    def undo(fixed: Any, carried: Any) -> Any:
        end, stack, depth, by_fixed, by_state = carried
        start = (stack, depth, read(stack, depth))
        stack, depth, (_, state) = reversible_while(lambda g, walk: walk[2][0] < g[1] - 1, advance, (fixed, end), start)
        given = (fixed, state)
        _, pull_back = jax.vjp(lambda inexact: _inexact(step(*_merged(given, inexact))), _inexact(given))
        [(more, by_state)] = pull_back(by_state)
        return end - 1, stack, depth - 1, jax.tree.map(jnp.add, by_fixed, more), by_state

    stack = jax.tree.map(lambda x: lax.broadcast(x, [_SLOTS]), (np.int32(0), first))
    start = (count, stack, np.int32(0), jax.tree.map(jnp.zeros_like, _inexact(fixed)), _inexact(first, cotangent))
    return reversible_while(lambda _, carried: carried[0] > 0, undo, fixed, start)[3:]
