"""Runs recorded op cases on a device, such as the GPU of a machine that has no TensorFlow.

TFGRAPH_RECORD_CASES=cases.pickle pytest test/python/ops
python test/python/replay.py cases.pickle gpu
"""

import multiprocessing
import os
import pickle
import sys


def read(path):
    with open(path, "rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def failure(case, expected, device):
    try:
        case.compare(expected, device)
    except BaseException as error:  # pytest's own failures are not Exceptions.
        operands = ", ".join(str(operand.type) for operand in case.flat)
        return f"{case.op}({operands}) {case.attrs}: {' '.join(str(error).split())[:300]}"
    return None


if __name__ == "__main__":
    path, device = sys.argv[1:]
    os.environ |= {"TFGRAPH_CACHE_DIR": "", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with multiprocessing.get_context("spawn").Pool() as pool:
        outcomes = pool.starmap(failure, [(*recorded, device) for recorded in read(path)], chunksize=8)
    failures = [outcome for outcome in outcomes if outcome]
    print(*failures, f"{len(outcomes) - len(failures)} passed, {len(failures)} failed", sep="\n")
    sys.exit(bool(failures))
