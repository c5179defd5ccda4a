"""Python that runs on the host at each call, as `tfg.PyCall`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfgraph.dialect import DType, TensorType, dtypes
from tfgraph.errors import Error
from tfgraph.frontend import dispatch, host_calls, sites, staging
from tfgraph.frontend.cells import show
from tfgraph.frontend.extraction import attempt, heap
from tfgraph.frontend.extraction.attempt import DATA, Sources
from tfgraph.frontend.extraction.templates import Box, Template, parts_of, run_time_parts
from tfgraph.frontend.extraction.values import DTYPES, OBJECT, Array, Deferred, Scalar, Symbolic, sources_of
from tfgraph.frontend.tensor import Tensor, from_runtime, to_runtime, type_of_tensor

NOTHING = Box.tensor(None)


class _Call(host_calls.HostFunction):
    def conform(self, returned: Any, results: Sequence[TensorType]) -> list[Any]:
        return returned


def _never(value: Any) -> bool:
    return False


def run(
    name: str,
    function: Callable[..., Sequence[Tensor]],
    args: Sequence[Any],
    results: Sequence[TensorType],
    is_real: Callable[[Any], object] = _never,
    is_harmless: bool = False,
) -> list[Tensor]:
    """Emits a call of `function`, which takes the run-time values of `args` and returns tensors."""
    attempt.current().only_prints &= is_harmless
    template = Template(tuple(args), is_real)
    operands, template.leaves = template.leaves, []
    types = [type_of_tensor(operand).dtype for operand in operands]

    def call(*values: Any) -> list[Any]:
        with staging.suspended():
            return list(map(to_runtime, function(*template.fill(list(map(from_runtime, values, types))))))

    return host_calls.call(_Call(call, name), operands, results)


def invoke(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


def unboxed(box: Tensor, sources: Sources, is_live: bool) -> Deferred:
    return Deferred(Box.open, (box,), sources, is_live)


def live(name: str, function: Callable[..., Any], args: Sequence[Any]) -> Deferred:
    """Emits a call whose result stays a Python object on the host."""
    [box] = run(name, lambda *given: [Box.tensor(function(*given))], args, [OBJECT])
    return unboxed(box, DATA, is_live=True)


def boxed(value: Deferred) -> Tensor:
    if value.function is Box.open:
        return value.args[0]
    return run("evaluate", lambda found: [Box.tensor(found)], [value], [OBJECT])[0]


def evaluate(function: Any, args: Sequence[Any], kwargs: dict[str, Any] | None = None) -> Any:
    """A pure call with run-time values among its arguments, at the last moment that is still right."""
    call = (function, tuple(args), kwargs or {})
    parts = run_time_parts(call)
    if any(isinstance(part, Deferred) and part.is_live for part in parts):
        return effect(*call, may_write=False)
    if all(isinstance(part, Array) or _is_early(part) for part in parts) and any(type(p) is Array for p in parts):
        return _in_advance(call)
    if any(map(heap.is_mutable, parts_of((*args, *call[2].values())))):
        frozen = Template(call, _never)  # The containers may change before the value is used.
        leaves, frozen.leaves = tuple(frozen.leaves), []
        return Deferred(lambda *found: invoke(*frozen.fill(found)), leaves, sources_of(*parts))
    return Deferred(invoke, call, sources_of(*parts))


def _is_early(value: Any) -> bool:
    return isinstance(value, Scalar) and attempt.current().outside.input_of(value.tensor) is not None


def _in_advance(call: tuple[Any, ...]) -> Any:
    """NumPy code on arrays from outside runs before the program, with the guards."""
    outside, template = attempt.current().outside, Template(call, _never)
    inputs: list[Any] = list(map(outside.input_of, template.leaves))
    sources, template.leaves = [(found.convert, found.slot) for found in inputs], []
    return outside.derive(
        lambda slots: invoke(*template.fill([convert(slots[slot]) for convert, slot in sources])), sites.here()
    )


def refuse_handlers(name: str) -> None:
    if attempt.current().handlers:
        attempt.refuse(
            f"'{name}' runs on the host, where the enclosing `try` cannot catch its errors; "
            "move the `try` into a function marked @tfgraph.host"
        )


def effect(function: Any, args: Sequence[Any], kwargs: dict[str, Any], may_write: bool = True) -> Deferred:
    """A call of foreign code, which may do anything to its arguments."""
    name = "call" if isinstance(function, Symbolic) else getattr(function, "__name__", "call")
    refuse_handlers(name)
    if may_write:
        lend((*args, *kwargs.values()), whole_objects=True)

    def call(function: Any, args: Any, kwargs: Any) -> list[Tensor]:
        return [Box.tensor(guarded(name, function, args, kwargs, copies))]

    copies = copied((*args, *kwargs.values()))
    [box] = run(name, call, (function, tuple(args), kwargs), [OBJECT], heap.is_instance if may_write else _never)
    return unboxed(box, DATA, is_live=True)


def lend(args: Sequence[Any], whole_objects: bool) -> None:
    """Host code is about to be given values that it may change. Containers of no tensors then live on the host."""
    now = attempt.current()
    for value in args:
        mirror = now.outside.mirror_of(value)
        real = now.outside.slots[mirror.slot] if mirror else value
        if heap.is_instance(value):
            if mirror and whole_objects:
                now.mentioned.update(heap.attributes(real), heap.attributes(value))
        elif isinstance(value, list | dict | set | Array):
            items = real.values() if isinstance(real, dict) else () if isinstance(real, Array) else real
            if not any(isinstance(item, Tensor) for item in items):
                now.outside.keep_on_host(value)
                if not items:
                    move_to_host(value)


def move_to_host(value: Any) -> None:
    """Starts again with a container or an array that the function makes as an object that only the host touches."""
    now = attempt.current()
    if id(value) in now.origins:
        attempt.decide(now.decisions.hosted, [now.origins[id(value)][1]])


def copied(args: Sequence[Any]) -> list[int]:
    """The positions of the mutable arguments of which the host gets only a copy."""
    outside = attempt.current().outside
    is_real = [heap.is_instance(value) and outside.mirror_of(value) for value in args]
    return [index for index, value in enumerate(args) if heap.is_mutable(value) and not is_real[index]]


def guarded(name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any], copies: Sequence[int]) -> Any:
    """Calls a function, and refuses to lose what it does to a copy."""
    given = (*args, *kwargs.values())
    before = [heap.contents(given[index]) or {} for index in copies]
    result = function(*args, **kwargs)
    for index, contents in zip(copies, before):
        if heap.has_changed(given[index], contents):
            raise Error(
                f"'{name}' changed a {type(given[index]).__name__} that the decorated function holds as tensors; "
                "make it return the new value instead"
            )
    return result


def show_values(*args: Any, **kwargs: Any) -> None:
    """`print`."""

    def show(args: Any, kwargs: Any) -> list[Tensor]:
        print(*args, **kwargs)
        return []

    run("print", show, (args, kwargs), [], is_harmless="file" not in kwargs)


def to_number(value: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    """`function(value)`, which is known to give a bool, an int or a float."""
    if isinstance(value, Array):
        return evaluate(function, [value])
    if kind is bool:
        attempt.prefer_static(value.sources)
    dtype = DTYPES[kind]

    def convert(found: Any) -> list[Tensor]:
        return [from_runtime(np.array(function(found), dtype.numpy), dtype)]

    return Scalar(run(kind.__name__, convert, [value], [TensorType(dtype, ())])[0], value.sources)


def likely_dtype(value: Deferred) -> DType:
    """That of the first tensor that the value is computed from."""
    attempt.prefer_static(value.sources)
    found = (type_of_tensor(leaf).dtype for leaf in Template(value, _never).leaves)
    return next((dtype for dtype in found if dtype.kind != "handle"), dtypes.float32)


def to_tensor(value: Deferred, dtype: DType | None) -> Tensor:
    wanted = dtype or likely_dtype(value)

    def convert(found: Any) -> list[Tensor]:
        return [expect(dispatch.as_tensor(found, dtype), TensorType(wanted, None), "the host's value")]

    return run("tensor", convert, [value], [TensorType(wanted, None)])[0]


def expect(tensor: Any, wanted: TensorType, what: str) -> Tensor:
    if not isinstance(tensor, Tensor) or not type_of_tensor(tensor).compatible(wanted):
        found = show(type_of_tensor(tensor)) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise Error(
            f"{what} was expected to be {show(wanted)}, found {found}; declare it with @tfgraph.host(returns=...)"
        )
    return tensor
