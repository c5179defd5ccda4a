"""What a function read from outside, as a list of reads that each call repeats.

A read puts a value into the next slot. An extraction serves a call only if each value passes its read's test, and it
then takes its inputs from the slots. So nothing that it depends on can be stale.
"""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, NamedTuple

from tfgraph.frontend.extraction.values import ABSENT

SLOTS, FUNCTION, ARGS, KWARGS = range(4)  # The first slot holds the list itself, for reads that combine others.


class Read(NamedTuple):
    get: Callable[[Any, Any], Any]
    parent: int
    key: Any
    test: Callable[[Any], Any]


def first_slots(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    slots = [None, function, args, kwargs]
    slots[SLOTS] = slots
    return slots


def replay(reads: list[Read], slots: list[Any]) -> bool:
    """Fills the slots, and says whether all the tests pass."""
    try:
        for get, parent, key, test in reads:
            if not test(value := get(slots[parent], key)):
                return False
            slots.append(value)
    except Exception:  # Extracting again will meet it at the user's line, if it is still on the path.
        return False
    finally:
        slots[SLOTS] = None  # A cycle would keep the caller's tensors until the next collection.
    return True


def anything(value: Any) -> bool:
    return True


def equal_to(value: Any) -> Callable[[Any], bool]:
    kind = type(value)
    if isinstance(value, float | complex):  # NaN differs from itself, and the two zeros do not.
        return lambda found: type(found) is kind and repr(found) == repr(value)
    return lambda found: type(found) is kind and found == value


def sized_like(value: Any) -> Callable[[Any], bool]:
    kind, size = type(value), len(value)
    return lambda found: type(found) is kind and len(found) == size


def the_key(parent: Any, key: Any) -> Any:
    return key


def applied(slots: list[Any], function: Callable[[list[Any]], Any]) -> Any:
    return function(slots)


def call_shape(slots: list[Any], key: None) -> tuple[int, tuple[str, ...]]:
    return len(slots[ARGS]), tuple(slots[KWARGS])


def are_same(slots: list[Any], pair: tuple[int, int]) -> bool:
    return slots[pair[0]] is slots[pair[1]]


def are_distinct(slots: list[Any], select: Any) -> bool:
    return len(set(map(id, objects := select(slots)))) == len(objects)


def defaults(function: Any, key: str) -> dict[str, Any]:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    return dict(zip(positional[::-1], (function.__defaults__ or ())[::-1])) | (function.__kwdefaults__ or {})


def cell(function: Any, index: int) -> types.CellType:
    return function.__closure__[index]


def cell_contents(cell: types.CellType, name: str) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def set_cell_contents(cell: types.CellType, name: str, value: Any) -> None:
    if value is ABSENT:
        del cell.cell_contents
    else:
        cell.cell_contents = value


def global_variable(namespace: dict[str, Any], name: str) -> Any:
    return namespace.get(name, ABSENT)


def set_global_variable(namespace: dict[str, Any], name: str, value: Any) -> None:
    if value is ABSENT:
        namespace.pop(name, None)
    else:
        namespace[name] = value


def class_attribute(owner: type, name: str) -> Any:
    return vars(owner).get(name, ABSENT)


def set_class_attribute(owner: type, name: str, value: Any) -> None:
    if value is not ABSENT:
        setattr(owner, name, value)
    elif name in vars(owner):
        delattr(owner, name)
