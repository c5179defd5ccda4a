"""Write a model as portable StableHLO, weights included, which runs without tfgraph.

StableHLO cannot raise: for values that `run` would refuse, such as an index out of range, the results are unspecified.
"""

import argparse
import re

from tfgraph import files
from tfgraph.cli import loading
from tfgraph.cli.shell import progress
from tfgraph.errors import require
from tfgraph.frontend.export import export
from tfgraph.frontend.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    loading.add_model_arguments(parser)
    add = parser.add_argument
    add("--shape", action="append", default=[], type=_shape, metavar="NAME=1,224,224,3", help="the shape of an input")
    add("-o", dest="file", required=True, metavar="OUT.mlirbc", help="the file to write")


def main(args: argparse.Namespace) -> None:
    require(len(dict(args.shape)) == len(args.shape), "--shape names one input twice")
    opened = loading.open_entry(args)
    with progress("exporting"):
        artifact = export(Model(opened.program, opened.name), dict(args.shape), list(opened.outputs))
    with files.write_atomically(args.file) as file:
        file.write(artifact)


def _shape(argument: str) -> tuple[str, tuple[int, ...]]:
    """`NAME=` alone is a scalar."""
    if not (found := re.fullmatch(r"(.+)=((?:[0-9]{1,18},)*[0-9]{0,18})", argument.replace(", ", ","))):
        raise argparse.ArgumentTypeError(f"expected a name and sizes, such as x=1,224,224,3, found {argument!r}")
    return found[1], tuple(int(dim) for dim in found[2].split(",") if dim)
