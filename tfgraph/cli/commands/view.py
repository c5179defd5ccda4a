"""Draw a model as one HTML page that needs no network."""

import argparse
from pathlib import Path

from tfgraph.cli import loading
from tfgraph.cli.shell import output_file, progress
from tfgraph.inspection.page import page


def add_arguments(parser: argparse.ArgumentParser) -> None:
    loading.add_model_arguments(parser)
    loading.add_shape_argument(parser)
    parser.add_argument("-o", dest="file", required=True, metavar="OUT.html", help="where to write; '-' prints it")


def main(args: argparse.Namespace) -> None:
    opened = loading.open_entry(args)
    with progress("drawing"):
        data = page(opened.program, opened.name, Path(args.model).absolute().name, opened.shapes(args)).encode()
    with output_file(args.file) as file:
        file.write(data)
