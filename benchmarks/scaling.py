"""Shows that import, passes and lowering take time in proportion to the graph: `python -m benchmarks.scaling`."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

import tfgraph as tg
from benchmarks.timing import format_seconds

SIZES = (10_000, 100_000)


def chain(size: int) -> str:
    """A text GraphDef as deep as it is large. Each node uses the two before it, and the last comes first."""
    dtype = "attr { key: '%s' value { type: DT_FLOAT } }"
    nodes = [f"node {{ name: 'n{index}' op: 'Placeholder' {dtype % 'dtype'} }}" for index in (0, 1)]
    for index in range(2, size):
        op = ("AddV2", "Mul", "Maximum")[index % 3]
        nodes.append(
            f"node {{ name: 'n{index}' op: '{op}' input: 'n{index - 1}' input: 'n{index - 2}' {dtype % 'T'} }}"
        )
    return "\n".join(reversed(nodes))


def seconds(path: Path) -> tuple[float, float]:
    x = np.zeros(4, np.float32)
    start = time.process_time()
    model = tg.load(path)
    loaded = time.process_time()
    model.stablehlo(x, x)
    return loaded - start, time.process_time() - loaded


def main() -> None:
    os.environ["TFGRAPH_CACHE_DIR"] = ""  # A second run would find the results of the passes.
    print("| ops | import and passes | specialisation and lowering | total |\n| ---: | ---: | ---: | ---: |")
    totals = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.pbtxt")
        for size in (10, *SIZES):  # The first only warms up.
            path.write_text(chain(size))
            parts = seconds(path)
            if size in SIZES:
                totals.append(sum(parts))
                print(f"| {size:,} |", " | ".join(map(format_seconds, (*parts, totals[-1]))), "|", flush=True)
    print(f"\n{SIZES[1] // SIZES[0]} times the ops take {totals[1] / totals[0]:.1f} times the processor time.")


if __name__ == "__main__":
    main()
