"""The table of ops, and the decorators that fill it. `docs/adding-an-op.md` shows them at work."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from tfgraph.dialect import signature as signatures
from tfgraph.dialect.rule import Rule
from tfgraph.dialect.signature import Signature

F = TypeVar("F", bound=Callable[..., Any])
Kind = Literal["", "elementwise", "movement", "storage", "reducer"]


class Effect(enum.IntEnum):
    """What an op does beside computing its results. A region has the greatest effect of its ops."""

    NONE = 0
    READ = 1  # Depends on state. It may be dropped, but neither merged nor moved across a write.
    CHECK = 2  # Exists to fail. It is kept, and stays between the writes around it.
    WRITE = 3  # Changes state or the outside world.


@dataclass(eq=False)
class OpDef:
    name: str
    infer: Rule
    own_signature: str = ""
    parameters: frozenset[str] = frozenset()
    run_time_parameters: frozenset[str] = frozenset()
    effect: Effect = Effect.NONE
    host: bool = False
    kind: Kind = ""
    ignored: frozenset[str] = frozenset()
    folds_to: str = ""
    row_wise: bool = False
    evaluate: Rule | None = None
    expand: Rule | None = None
    simplifications: list[Rule] = field(default_factory=list)
    is_custom: bool = False  # From `tfgraph.register_op`.

    @functools.cached_property
    def signature(self) -> Signature:
        found = signatures.parse(self.name + self.own_signature) if self.own_signature else signatures.of(self.name)
        assert found, f"{self.name} is not a TensorFlow op, so its declaration needs a signature"
        return found


OPS: dict[str, OpDef] = {}


def declare(
    *names: str,
    signature: str = "",
    parameters: str = "",
    effect: Effect = Effect.NONE,
    host: bool = False,
    kind: Kind = "",
    ignores: str = "",
    folds_to: str = "",
    row_wise: bool = False,
) -> Callable[[F], F]:
    """Declares ops. The decorated rule checks `Operand`s and returns the result's shape, or a list for several.

    In place of a shape it may return a `TensorType`, or an `Operand` if it knows elements too.

    signature: for an op that TensorFlow does not have; see `tfgraph.dialect.signature`.
    parameters: the operands that fold into attributes, and that XLA needs as constants. One that ends in `?` may
        stay a run-time value whenever the result's shape is known without it.
    folds_to: the op that this one is once all its parameters have folded.
    host: the op cannot be compiled. Strings, resources and variants among its types imply this.
    kind: partly known shape vectors fold through an `elementwise` op, and through a `movement`, which only copies
        elements. A `storage` op runs on the host, but only holds tensors, which can therefore stay on the device.
        A `reducer` has a region that combines two scalars of its first operand's dtype, and uses nothing from outside.
    row_wise: whenever inference shows that the op keeps the first dimension, it works on each row by itself.
    ignores: attributes that never change the answer. Any other that no rule names is refused unless at its default.
    """

    def register(infer: F) -> F:
        for name in names:
            assert name not in OPS, f"{name} is declared twice"
            OPS[name] = OpDef(
                name,
                Rule(infer),
                signature,
                frozenset(parameters.replace("?", "").split()),
                frozenset(word[:-1] for word in parameters.split() if word.endswith("?")),
                effect,
                host,
                kind,
                frozenset(ignores.split()),
                folds_to,
                row_wise or kind == "elementwise",
            )
        return infer

    return register


def _attach(names: tuple[str, ...], attach: Callable[[OpDef, Rule], None]) -> Callable[[F], F]:
    def register(function: F) -> F:
        for name in names:
            attach(OPS[name], Rule(function))
        return function

    return register


def evaluates(*names: str) -> Callable[[F], F]:
    """Gives light ops a NumPy evaluator. Inference has checked its operands, which it must not modify."""
    return _attach(names, lambda op, rule: setattr(op, "evaluate", rule))


def expands(*names: str) -> Callable[[F], F]:
    """Defines ops by others, in place of a lowering. The rule builds on `Symbol`s, whose shapes may be unknown."""
    return _attach(names, lambda op, rule: setattr(op, "expand", rule))


def simplifies(*names: str) -> Callable[[F], F]:
    """Adds a canonicalization. The rule returns `Symbol`s that replace the op's results, or None and builds nothing."""
    return _attach(names, lambda op, rule: op.simplifications.append(rule))
