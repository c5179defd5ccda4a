"""Pass pipelines as the command line spells them: `builtin.module(a,b{option=1})`."""

import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Any

from tfgraph.dialect.program import Program
from tfgraph.errors import Error, require
from tfgraph.lowering.stablehlo import lower_in_place
from tfgraph.passes import pipelines, registry
from tfgraph.passes.expose_generator import expose_generator

Pass = tuple[str, Callable[[Program], Any]]
_TRUTH = {"": True, "1": True, "true": True, "0": False, "false": False}


def to_stablehlo(program: Program, target: str = "") -> None:
    """Lowers every function that has no host op. With target=cpu, the tuned rules apply."""
    pipelines.normalize(program)
    pipelines.settle(program)
    pipelines.tune(program, target)
    pipelines.polish(program, target)
    expose_generator(program)
    lower_in_place(program, target)


PASSES: dict[str, Callable[..., Any]] = registry.PASSES | {"tfg-to-stablehlo": to_stablehlo}


def describe(name: str) -> str:
    function = PASSES[name]
    text = (function if function is to_stablehlo else sys.modules[function.__module__]).__doc__ or ""
    options = "".join(f" {{{option}}}" for option in _options(function))
    return text.partition("\n")[0] + options


def _options(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return {p.name.replace("_", "-"): p for p in list(inspect.signature(function).parameters.values())[1:]}


def configure(name: str, settings: str = "") -> Pass:
    """`settings` are `option=value` pairs, separated by spaces."""
    require(name in PASSES, f"there is no pass '{name}'; --list-passes shows them")
    options, keywords = _options(PASSES[name]), {}
    for setting in settings.split():
        key, _, text = setting.partition("=")
        require(key in options, f"{name} has no option '{key}'; its options are: {', '.join(options) or 'none'}")
        kind = type(options[key].default)
        try:
            value = _TRUTH[text] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise Error(f"the option '{key}' of {name} takes a {kind.__name__}, found '{text}'") from None
        keywords[options[key].name] = value
    return name, functools.partial(PASSES[name], **keywords)


def parse(text: str) -> list[Pass]:
    """Every pass runs on the whole module, so nesting under `func.func` changes nothing."""
    require(
        re.fullmatch(r"\s*builtin\.module\(.*\)\s*", text, re.DOTALL), "a pipeline has the form builtin.module(a,b)"
    )
    flat, count = text, 1
    while count:
        flat, count = re.subn(r"(?:builtin\.module|func\.func)\(([^()]*)\)", r"\1", flat)
    passes = []
    for item in filter(str.strip, re.split(r",(?![^{}]*})", flat)):
        found = re.fullmatch(r"\s*([\w-]+)\s*(?:{([^{}]*)})?\s*", item)
        if not found:
            raise Error(f"cannot read '{item.strip()}' in the pipeline")
        passes.append(configure(found[1], found[2] or ""))
    return passes
