"""Built-in functions, as they apply to tensors and run-time values. One that returns `NotImplemented` declines."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfgraph.frontend.extraction import (
    attempt,
    calls,
    control,
    heap,
    host,
    library,
    objects,
    operators,
    origins,
    scalars,
    sharing,
)
from tfgraph.frontend.extraction.attempt import DATA
from tfgraph.frontend.extraction.expressions import OPERATORS
from tfgraph.frontend.extraction.operators import binary, iterate, truth
from tfgraph.frontend.extraction.values import (
    ABSENT,
    Array,
    Choice,
    Deferred,
    Range,
    Scalar,
    Symbolic,
    constant,
    is_number,
    kind_of,
)
from tfgraph.frontend.parameters import update
from tfgraph.frontend.tensor import Tensor

_OVERLOADS: dict[int, Callable[..., Any]] = {}


def apply(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """An overload also declines the arguments that it has no parameters for, such as the modulus of `pow`."""
    if (overload := _find(function)) is None:
        return NotImplemented
    try:
        return overload(*args, **kwargs)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        return NotImplemented


def _find(function: Any) -> Callable[..., Any] | None:
    if isinstance(function, types.MethodWrapperType) and heap.is_instance(function.__self__):
        unbound = getattr(object, function.__name__, None)
        return functools.partial(_OVERLOADS[id(unbound)], function.__self__) if id(unbound) in _OVERLOADS else None
    return _OVERLOADS.get(id(function))


def _overloads(*functions: Any, takes_function: bool = False) -> Callable[[Any], Any]:
    def register(overload: Any) -> Any:
        for function in functions:
            _OVERLOADS[id(function)] = functools.partial(overload, function) if takes_function else overload
        return overload

    return register


_UNARY = {operator.neg, operator.pos, operator.invert, operator.not_, abs}

_overloads(*set(OPERATORS.values()) - _UNARY, takes_function=True)(binary)
_overloads(*_UNARY, takes_function=True)(operators.unary)
_overloads(operator.getitem)(operators.get_item)
_overloads(operator.setitem)(operators.set_item)
_overloads(print)(host.show_values)
_overloads(Tensor.item)(operators.item)
_overloads(bool)(lambda value=False: truth(value))
_overloads(Tensor.numpy, Tensor.tolist, takes_function=True)(lambda function, x: Deferred(function, (x,), DATA))
_overloads(object.__setattr__)(functools.partial(objects.store, intercepts=False))
_overloads(object.__init__)(lambda self: None)
_overloads(setattr)(lambda target, name, value: objects.store(target, constant(name), value))
_overloads(delattr)(lambda target, name: objects.store(target, constant(name), ABSENT))
_overloads(vars)(lambda value: objects.load(value, "__dict__"))
_overloads(pow)(lambda base, exp: binary(operator.pow, base, exp))
_overloads(map)(lambda f, *sequences: (calls.call(f, items, {}) for items in zip(*map(iterate, sequences))))


@_overloads(eval, exec, globals, locals, breakpoint, takes_function=True)
def _reflection(function: Any, *args: Any) -> None:
    attempt.refuse(f"'{function.__name__}' cannot be extracted; call it in a function marked @tfgraph.host")


@_overloads(*scalars.UNARY - _UNARY - {bool}, takes_function=True)
def _of_number(function: Any, value: Any, /) -> Any:
    if isinstance(value, Tensor) and function is not round:
        value = operators.item(value)
    if isinstance(value, Choice):
        return control.distribute(value, lambda option: calls.call(function, [option], {}))
    if isinstance(value, Deferred | Array) and function is not round:
        return host.to_number(value, type(function(1.0)), function)
    return scalars.unary(function, value) if isinstance(value, Scalar) else NotImplemented


@_overloads(divmod)
def _divmod(a: Any, b: Any, /) -> Any:
    if objects.special(a, "__divmod__") or objects.special(b, "__rdivmod__"):
        return binary(divmod, a, b)
    return binary(operator.floordiv, a, b), binary(operator.mod, a, b)


@_overloads(math.pow)
def _real_power(a: Any, b: Any, /) -> Any:
    if not any(isinstance(operand, Tensor | Symbolic) for operand in (a, b)):
        return NotImplemented
    return binary(math.pow, calls.call(float, [a], {}), calls.call(float, [b], {}))


@_overloads(update)
def _update(parameters: Any, gradients: Any, function: Any) -> Any:
    return library.call(update, (parameters, gradients, calls.convert(function)), {})


@_overloads(functools.reduce)
def _reduce(function: Any, items: Any, *initial: Any) -> Any:
    return functools.reduce(calls.convert(function), iterate(items), *initial)


@_overloads(dataclasses.replace)
def _replace(value: Any, /, **changes: Any) -> Any:
    """Interpreted, for the sake of `__post_init__`."""
    if isinstance(value, Choice):
        return control.distribute(value, lambda option: _replace(option, **changes))
    if not heap.is_instance(value):
        return NotImplemented
    kept = {field.name: objects.load(value, field.name) for field in dataclasses.fields(value) if field.init}
    return objects.instantiate(type(value), (), kept | changes)


@_overloads(len)
def length(value: Any) -> Any:
    if isinstance(value, Choice):
        return control.distribute(value, length)
    if isinstance(value, Tensor) and (value.shape is None or value.shape[:1] == (None,)):
        return _index(operators.get_item(objects.load(value, "shape"), 0))
    if isinstance(value, Deferred | Array):
        return host.to_number(value, int, len)
    if isinstance(value, Range):
        return trip_count(value)
    if method := objects.special(value, "__len__"):
        return calls.call(method, [], {})
    return len(attempt.current().outside.open(value))


def trip_count(span: Range) -> Any:
    def count(low: Any, high: Any, stride: Any) -> Any:
        distance = high if type(low) is int and low == 0 else binary(operator.sub, high, low)
        if not (type(stride) is int and stride == 1):
            distance = scalars.unchecked(lambda a, b: (a - 1) // b + 1, distance, stride)
        return scalars.select(binary(operator.gt, distance, 0), distance, 0)

    return control.branch(
        binary(operator.gt, span.step, 0),
        lambda: count(span.start, span.stop, span.step),
        lambda: count(span.stop, span.start, operators.unary(operator.neg, span.step)),
    )


@_overloads(operator.index)
def _index(value: Any) -> Any:
    if isinstance(value, Choice):
        return control.distribute(value, _index)
    if isinstance(value, Tensor) and value.shape in ((), None) and value.dtype.kind in "iu":
        return operators.item(value)
    if isinstance(value, Deferred | Array):
        return host.to_number(value, int, operator.index)
    if isinstance(value, Scalar):
        operator.index(value.kind())
        return scalars.unary(int, value)
    return operator.index(value)


@_overloads(range)
def _range(*bounds: Any) -> Any:
    given = [scalars.settled(_index(bound)) for bound in bounds]
    if not any(isinstance(bound, Scalar) for bound in given) or len(given) > 3:
        return range(*given)
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    control.branch(truth(step), lambda: None, lambda: range(0, 0, 0), defers=True)
    return Range(start, stop, step)


def _is_on_host(value: Any) -> bool:
    return isinstance(value, Deferred | Array)


@_overloads(sum)
def _sum(items: Any, /, start: Any = 0) -> Any:
    if _is_on_host(items) or isinstance(start, str | bytes):
        return NotImplemented
    terms = list(iterate(items))
    if all(map(origins.is_plain, (start, *terms))):  # Python's own sum of floats is more exact than adding them.
        return sum(terms, start)
    return functools.reduce(functools.partial(binary, operator.add), terms, start)


@_overloads(min, max, takes_function=True)
def _extreme(function: Any, *args: Any, key: Any = None, **default: Any) -> Any:
    if (len(args) == 1 and _is_on_host(args[0])) or (len(args) > 1 and default):
        return NotImplemented
    if not (items := list(iterate(args[0]) if len(args) == 1 else args)):
        return function(items, **default)
    best, *others = [(item, item if key is None else calls.call(key, [item], {})) for item in items]
    for other in others:
        is_better = truth(binary(operator.lt if function is min else operator.gt, other[1], best[1]))
        if key is None and is_number(other[0]) and kind_of(other[0]) is kind_of(best[0]):
            best = (scalars.select(is_better, other[0], best[0]),) * 2
        else:
            best = control.branch(is_better, lambda other=other: other, lambda best=best: best)  # type: ignore[misc]
    return best[0]


@_overloads(any, all, takes_function=True)
def _quantifier(function: Any, items: Any) -> Any:
    """An item is computed only if those before it have not settled the answer."""
    if _is_on_host(items):
        return NotImplemented
    decisive, remaining = function is any, iterate(items)

    def rest() -> Any:
        for item in remaining:
            if isinstance(found := scalars.settled(truth(item)), Scalar):
                return control.branch(binary(operator.eq, found, decisive), lambda: decisive, rest)
            if found is decisive:
                return decisive
        return not decisive

    return rest()


@_overloads(next)
def _next(iterator: Any, *default: Any) -> Any:
    if isinstance(iterator, Deferred):
        return host.effect(next, [iterator, *default], {}, may_write=False)
    return next(iterate(iterator) if isinstance(iterator, Iterator) else iterator, *default)


@_overloads(iter)
def _iter(value: Any) -> Any:
    return host.effect(iter, [value], {}, may_write=False) if isinstance(value, Deferred) else iterate(value)


@_overloads(isinstance, type, callable, takes_function=True)
def _inspection(function: Any, value: Any, *others: Any) -> Any:
    outside = attempt.current().outside
    if isinstance(value, Choice):
        return control.distribute(value, lambda option: _inspection(function, option, *others))
    if isinstance(value, Deferred | Array):
        return host.evaluate(function, [value, *others])
    if isinstance(value, Tensor) and (source := outside.input_of(value)) and source.convert:
        outside.keep_arrays()
    if isinstance(value, Symbolic):
        value = value.kind() if isinstance(value, Scalar) else range(0)
    return function(_find if isinstance(value, heap.Closure) else value, *others)


@_overloads(getattr)
def _getattr(value: Any, name: Any, default: Any = ABSENT) -> Any:
    if default is ABSENT:
        return objects.load(value, constant(name))
    if isinstance(value, Deferred | Array):
        return NotImplemented
    if isinstance(value, Choice):
        return control.distribute(value, lambda option: _getattr(option, name, default))
    if isinstance(value, Scalar) and not hasattr(value.kind, name):
        return default
    if heap.is_instance(value) and isinstance(own := sharing.load(value, constant(name)), Choice):
        return own.map(lambda option: default if option is ABSENT else option)
    try:
        return objects.load(value, constant(name))
    except AttributeError:
        return default


@_overloads(hasattr)
def _hasattr(value: Any, name: Any) -> Any:
    if isinstance(value, Deferred | Array):
        return NotImplemented
    return operators.unary(operator.not_, operators.identical(_getattr(value, name, _hasattr), _hasattr))
