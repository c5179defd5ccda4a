"""Reads a tfg module, verifies it, runs passes on it and prints the result, in the manner of mlir-opt."""

import argparse
import collections
import re
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tfgraph import files
from tfgraph.cli import expectations, pipeline
from tfgraph.cli.shell import report, run_command
from tfgraph.dialect import storage, verifier
from tfgraph.dialect.program import Program
from tfgraph.errors import Error

NAME = "tfgraph-opt"
SEPARATOR = "// -----"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=NAME, description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="text or bytecode; standard input by default")
    add("-o", dest="output", default="-", metavar="FILE", help="where to write; standard output by default")
    add("--pass-pipeline", metavar="PIPELINE", help="passes to run, as in 'builtin.module(a,b{option=1})'")
    add("--split-input-file", action="store_true", help=f"treat the parts between '{SEPARATOR}' lines separately")
    add("--verify-diagnostics", action="store_true", help="check errors against the expected-error comments")
    add("--emit-bytecode", action="store_true", help="write bytecode instead of text")
    add("--mlir-print-ir-after-all", action="store_true", help="print the IR to stderr after each pass")
    add("--mlir-print-debuginfo", action="store_true", help="print locations")
    add("--mlir-timing", action="store_true", help="print the time of each pass to stderr")
    add("--mlir-elide-elementsattrs-if-larger", dest="elide", type=int, metavar="N", help="leave out larger constants")
    add("--list-passes", action="store_true", help="list the passes and exit")
    group = parser.add_argument_group("passes, which run in the order given; --PASS=option=value sets an option")
    for name in pipeline.PASSES:
        group.add_argument(f"--{name}", dest="passes", action="append_const", const=name, help=pipeline.describe(name))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    # As with mlir-opt, one dash will do, and a pass's options follow an equals sign.
    words = [re.sub(r"^-(?=[a-z]+-[a-z])", "--", word) for word in (sys.argv[1:] if argv is None else argv)]
    settings = [word.partition("=")[2] for word in words if word.startswith("--tfg-")]
    args = parser.parse_args([word.partition("=")[0] if word.startswith("--tfg-") else word for word in words])
    if args.list_passes:
        print(*(f"--{name:24} {pipeline.describe(name)}" for name in pipeline.PASSES), sep="\n")
        return 0
    if args.pass_pipeline is not None and args.passes:
        parser.error("give either --pass-pipeline or the flags of single passes")
    if args.emit_bytecode and args.split_input_file:
        parser.error("bytecode holds one module, so --emit-bytecode excludes --split-input-file")
    try:
        passes = [pipeline.configure(*pair) for pair in zip(args.passes or (), settings)]
        passes = passes if args.pass_pipeline is None else pipeline.parse(args.pass_pipeline)
    except Error as error:
        parser.error(str(error))
    return run_command(NAME, _Run(args, passes))


class _Run:
    def __init__(self, args: Any, passes: list[pipeline.Pass]) -> None:
        self.args, self.passes = args, passes
        self.filename = "<stdin>" if args.file == "-" else args.file
        self.nanoseconds: collections.Counter[str] = collections.Counter()

    def __call__(self) -> int:
        args, outputs, failed = self.args, [], False
        for first_line, data in self.parts(
            sys.stdin.buffer.read() if args.file == "-" else files.read_bytes(args.file)
        ):
            output, errors = self.process(data, first_line)
            if args.verify_diagnostics:
                errors = expectations.mismatches(files.decode_text(data), self.filename, first_line, errors)
            for error in errors:
                report(NAME, error)
            outputs.append(output)
            failed |= bool(errors)
        result = f"{SEPARATOR}\n".encode().join(outputs)
        if args.output == "-":
            sys.stdout.buffer.write(result)
        elif not failed:
            with files.write_atomically(args.output) as file:
                file.write(result)
        if args.mlir_timing:
            self.print_times()
        return int(failed)

    def parts(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        if not self.args.split_input_file or data.startswith(storage.BYTECODE_MAGIC):
            yield 1, data
            return
        line = 1
        for part in re.split(rf"(?m)^[ \t]*{SEPARATOR}[ \t\r]*$", files.decode_text(data)):
            yield line, part.encode("utf-8", "surrogateescape")
            line += part.count("\n")

    def process(self, data: bytes, first_line: int) -> tuple[bytes, list[Error]]:
        try:
            program = self.timed("Parser", storage.parse, data, self.filename, first_line)
            if faults := self.timed("Verifier", verifier.faults, program):
                return b"", faults
            for name, run in self.passes:
                self.timed(name, run, program)
                if self.args.mlir_print_ir_after_all:
                    print(f"// -----// IR Dump After {name} //----- //\n{self.text(program)}", file=sys.stderr)
                self.timed("Verifier", verifier.verify, program)
            write = storage.to_bytecode if self.args.emit_bytecode else lambda program: self.text(program).encode()
            return self.timed("Output", write, program), []
        except Error as error:
            return b"", [error]

    def text(self, program: Program) -> str:
        return storage.to_text(program, self.args.elide, self.args.mlir_print_debuginfo)

    def timed(self, name: str, function: Any, *arguments: Any) -> Any:
        start = time.perf_counter_ns()
        result = function(*arguments)
        self.nanoseconds[name] += time.perf_counter_ns() - start
        return result

    def print_times(self) -> None:
        total = max(self.nanoseconds.total(), 1)
        rows = [
            f"  {ns / 1e9:8.4f} ({ns / total:6.1%})  {name}"
            for name, ns in [*self.nanoseconds.items(), ("Total", total)]
        ]
        print("Execution time report", "  ----Wall Time----  ----Name----", *rows, sep="\n", file=sys.stderr)
