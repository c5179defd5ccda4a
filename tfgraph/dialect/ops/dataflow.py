"""TensorFlow 1's control flow, in which a value is live or dead. `--tfg-functionalize` replaces all of these ops.

An op runs only if all its operands are live, except for Merge, which needs one. The IR has neither control edges nor
cycles, so three ops of our own stand in for them:

    %x_later = After(%x, %pivot)        %x, but dead unless %pivot is live, and inside the loop that %pivot is in
    %previous = Previous()              what BackEdge was given in the iteration before; an operand of a loop's Merge
    BackEdge(%next, %previous)
"""

import functools

from tfgraph.dialect import Array, DType, Effect, Operand, Shape, TensorType, declare, dtypes, evaluates, shapes
from tfgraph.errors import Error, require


@declare("Switch", "RefSwitch", host=True)
def switch(data: Operand, pred: Operand) -> list[TensorType]:
    pred.ranked(0, "pred")
    return [data.type, data.type]


@declare("Merge", "RefMerge", host=True)
def merge(inputs: list[Operand]) -> list[TensorType]:
    return [functools.reduce(TensorType.join, (x.type for x in inputs)), TensorType(dtypes.int32, ())]


@declare("Enter", "RefEnter", host=True, ignores="frame_name is_constant parallel_iterations")
@declare("Exit", "RefExit", "NextIteration", "RefNextIteration", host=True)
@declare("After", signature="(input: T, gates: G, *, T: type, G: list[type]) -> {'output': T}", host=True)
def hand_on(x: Operand, /) -> TensorType:
    return x.type


@declare("LoopCond", host=True)
def loop_cond(x: Operand, /) -> Shape:
    require(x.rank in (0, None), f"the condition must be a scalar, found shape {shapes.show(x.shape)}")
    return ()


@declare("Previous", signature="(*, dtype: type) -> {'output': dtype}", host=True, effect=Effect.WRITE)
@declare("BackEdge", signature="(next: T, previous: T, *, T: type) -> {}", host=True, effect=Effect.WRITE)
def back_edge() -> Shape:
    return None


@declare("Dead", signature="(*, dtype: type) -> {'output': dtype}", host=True)
def dead() -> Shape:
    """What a branch yields in place of a handle that only the other branch makes. Nothing that runs reads it."""
    return ()


@evaluates("Dead")
def nothing(dtype: DType) -> Array | None:
    if dtype.kind != "handle":
        raise Error(f"only a resource or a variant can be dead, found {dtype}")
    return None
