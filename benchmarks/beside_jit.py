"""Times models beside `jax.jit` on one device, without TensorFlow: `python -m benchmarks.beside_jit --device gpu`.

The peer is `jax.jit` of `model.to_jax()`: the plain lowering, called through JAX's own dispatch. Both go from NumPy to
NumPy, and both answers are checked against TensorFlow's recorded one.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

import tfgraph as tg
from benchmarks.timing import compare, format_seconds
from benchmarks.workloads import BUILD, Arrays, Workload


def row(workload: Workload, device: str) -> str:
    model, feeds = tg.load(workload.model, workload.signature, workload.tags, device=device), workload.feeds()
    function, parameters = model.to_jax()
    jitted, parameters = jax.jit(function), jax.device_put(parameters, jax.devices(device)[0])
    calls: dict[str, Callable[[], Arrays]] = {
        "tfgraph": lambda: {name: np.asarray(value) for name, value in model(feeds).items()},
        "jax.jit": lambda: {name: np.asarray(value) for name, value in jitted(parameters, feeds).items()},
    }
    for engine, call in calls.items():
        if fault := workload.mismatch(call()):
            return f"| {workload.name} | {engine}: {fault} | | |"
    ours, theirs = compare(calls, budget=1, rounds=10).values()
    return f"| {workload.name} | {format_seconds(ours)} | {format_seconds(theirs)} | {ours / theirs:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--cases", type=Path, default=BUILD / "cases", help="made by `python -m benchmarks`")
    args = parser.parse_args()
    print("| workload | tfgraph | jax.jit | ratio |\n| --- | ---: | ---: | ---: |")
    for case in sorted(args.cases.glob("*/case.json")):
        if re.search(args.only, case.parent.name):
            print(row(Workload.read(case.parent), args.device), flush=True)


if __name__ == "__main__":
    main()
