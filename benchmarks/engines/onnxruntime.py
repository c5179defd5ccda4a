"""ONNX Runtime, with its defaults, on a model that tf2onnx converted beforehand."""

import onnxruntime

from benchmarks.engines import Runner
from benchmarks.onnx_setup import converted_path
from benchmarks.workloads import Workload


def load(workload: Workload) -> Runner:
    session = onnxruntime.InferenceSession(converted_path(workload), providers=["CPUExecutionProvider"])
    return lambda feeds: dict(zip(workload.outputs, session.run(workload.outputs, feeds), strict=True))
