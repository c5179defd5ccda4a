"""`grad` and `value_and_grad`.

Each call stages the function anew, so nothing that it captures can go stale. Tensors and numbers from outside become
arguments, and the ops that remain are the key of a cache of differentiated programs.
"""

from __future__ import annotations

import functools
import hashlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

from jaxlib.mlir import ir

from tfgraph.dialect import structure
from tfgraph.dialect.op import GLOBAL, name_of, node_of, walk
from tfgraph.dialect.program import Program, bytecode
from tfgraph.dialect.types import type_of
from tfgraph.errors import also, require
from tfgraph.frontend import aggregates, staging
from tfgraph.frontend.calling import has_effect
from tfgraph.frontend.cells import Cell, Literal, Staged, show
from tfgraph.frontend.dispatch import Weak, as_tensor
from tfgraph.frontend.extraction import convert
from tfgraph.frontend.sites import blamed
from tfgraph.frontend.staging import MAIN, Stage, StagedFunction
from tfgraph.frontend.tensor import Tensor, from_runtime, type_of_tensor

KEPT_PROGRAMS = 64

_programs: dict[tuple[bytes, int], tuple[StagedFunction, bool]] = {}
_lock = threading.RLock()


@blamed
def grad(fn: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that returns the gradient of `fn`, which must return a real scalar.

    argnums: the position of the argument to differentiate by, or several. Each gradient has its argument's structure.
    has_aux: `fn` returns a pair of the scalar and anything else, and the result is `(gradient, aux)`.
    """
    both = value_and_grad(fn, argnums, has_aux)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return _named_after(fn, gradient)


@blamed
def value_and_grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `grad`, but the function returns `(value, gradient)`, or `((value, aux), gradient)`."""
    require(callable(fn), f"expected a function to differentiate, found {type(fn).__name__}")
    is_single = not isinstance(argnums, Sequence)
    numbers = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    is_valid = all(hasattr(number, "__index__") for number in numbers)
    require(is_valid, f"'argnums' must be an integer or a sequence of them, found {argnums!r}")
    numbers = list(map(int, numbers))

    @blamed
    def both(*args: Any, **kwargs: Any) -> Any:
        for number in numbers:
            require(-len(args) <= number < len(args), f"'argnums' has {number}, but the call has {len(args)} arguments")
        positions = [number % len(args) for number in numbers]
        require(len(set(positions)) == len(positions), f"'argnums' names an argument twice: {numbers}")
        value, gradients = _evaluate(fn, list(args), kwargs, positions, has_aux)
        return value, gradients[0] if is_single else gradients

    return _named_after(fn, both)


def _named_after(fn: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    return functools.update_wrapper(wrapper, fn, ("__name__", "__qualname__"), ())


def _is_leaf(value: Any) -> bool:
    return isinstance(value, Weak) or aggregates.is_tensor_like(value)


def _evaluate(
    fn: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], positions: list[int], has_aux: bool
) -> tuple[Any, tuple[Any, ...]]:
    leaves, varied = aggregates.flatten(tuple(args[position] for position in positions), True, _is_leaf)
    tensors = list(map(as_tensor, leaves))
    for index, type in enumerate(map(type_of_tensor, tensors)):
        if not (type.dtype.is_float or type.dtype.is_complex):
            first, *rest = varied.paths()[index].keys
            where = f"argument {positions[first.name]}" + f" at {aggregates.KeyPath(tuple(rest))}" * bool(rest)
            raise also(TypeError)(f"{where} is {show(type)}; only floats and complex numbers have gradients")
    for position, child in zip(positions, varied.children):
        require(child.kind is None or child.keys is not None, f"argument {position} is no tensor and holds none")
    stage = _Stage()
    try:
        for position, stand_in in zip(positions, varied.rebuild(stage.argument(type_of_tensor(x)) for x in tensors)):
            args[position] = stand_in
        with stage.active():
            loss, aux = _split(convert(fn)(*args, **kwargs), has_aux)
            others, extra = aggregates.flatten(aux)
            program = stage.program_for([loss, *map(as_tensor, others)])
    finally:
        stage.close()
    function, is_effectful = _differentiated(program, len(tensors), stage.kept)
    results = function([*tensors, *stage.captured], is_effectful)
    value, *others = results[len(tensors) :]
    return (value, extra.rebuild(others)) if has_aux else value, varied.rebuild(results)


def _split(returned: Any, has_aux: bool) -> tuple[Tensor, Any]:
    if has_aux and not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise also(TypeError)(f"with has_aux, the function must return a pair, found {type(returned).__name__}")
    loss, aux = returned if has_aux else (returned, None)
    if not (_is_leaf(loss) or isinstance(loss, int | float)):
        advice = "; use has_aux=True to return more" * (isinstance(loss, tuple | list) and not has_aux)
        raise also(TypeError)(f"the function must return a scalar, found {type(loss).__name__}{advice}")
    found = type_of_tensor(loss := as_tensor(loss))
    if found.shape not in ((), None) or not found.dtype.is_float:
        advice = "; reduce it with sum() or mean()" * bool(found.shape)
        raise also(TypeError)(f"the function must return a real floating-point scalar, found {show(found)}{advice}")
    return loss, aux


def _differentiated(program: Program, count: int, kept: list[object]) -> tuple[StagedFunction, bool]:
    """Also says whether the function has an effect."""
    key = (hashlib.sha256(bytecode(program.module)).digest(), count)
    with _lock:
        if (found := _programs.pop(key, None)) is None:
            from tfgraph.jax_bridge import differentiate  # Nothing else needs `jax`, which is slow to import.

            calls = differentiate(program, count)
            function = StagedFunction(program, [], [*kept, *calls])
            found = function, has_effect(function)
        _programs[key] = found
        if len(_programs) > KEPT_PROGRAMS:
            del _programs[next(iter(_programs))]
    return found


class _Stage(Stage):
    """Makes arguments of all that may differ between two calls without changing the ops."""

    def __init__(self) -> None:
        outer = staging.current()
        super().__init__("a function that is being differentiated", bool(outer and outer.takes_all), lifts=True)
        self._literals: list[tuple[ir.Value, Cell]] = []

    def adopt(self, cell: Cell) -> Staged:
        """A constant of an enclosing stage stays one, since it may be a shape or the count of a loop."""
        if isinstance(cell, Staged) and cell.region.stage is not self and cell.known.value is not None:
            return super().adopt(Literal(cell.type, cell.known.value))
        adopted = super().adopt(cell)
        if isinstance(cell, Literal) and not self.takes_all:
            self._literals.append((adopted.ir, cell))
        return adopted

    def program_for(self, results: Sequence[Tensor]) -> Program:
        """It takes the stage's arguments and then `captured`, and has no weights."""
        cells = [self.adopt(tensor._cell) for tensor in results]
        with self.editing():
            for value, cell in self._literals:
                if all(_is_data(use.owner, use.operand_number) for use in value.uses):
                    structure.replace(value.owner, [self.entry.add_argument(cell.type).ir])
                    self.captured.append(Tensor._of(cell))
        program = self.snapshot(cells)
        with program.editing():
            body, weights = structure.body_of(program.function(MAIN)), {}
            for op in [op for op in walk(body) if name_of(op) == GLOBAL]:
                if (name := op.attributes["name"].value) not in weights:
                    weights[name] = body.add_argument(op.result.type, ir.Location.unknown())
                    self.captured.append(from_runtime(program.globals[name], type_of(op.result).dtype))
                structure.replace(op, [weights[name]])
            structure.update_signature(program.function(MAIN))
        return Program(program.module)


def _is_data(user: ir.OpView, position: int) -> bool:
    """Whether an operand is neither a parameter nor part of the arithmetic on shapes and counters."""
    node = node_of(user)
    if node is None or any(node.slots.get(name) == position for name in node.op.parameters):
        return False
    types = map(type_of, (*user.operands, *user.results))
    return not node.on_host and any(
        type.dtype.is_float or type.dtype.is_complex or type.size is None or type.size > 8 for type in types
    )
