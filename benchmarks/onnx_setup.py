"""Prepares ONNX Runtime's side: an environment of its own, since tf2onnx pins versions, and converted models."""

import hashlib
import subprocess
import sys
from pathlib import Path

from benchmarks.workloads import BUILD, Workload

ENVIRONMENT = BUILD / "onnx-env"
PYTHON = ENVIRONMENT / "bin" / "python"
REQUIREMENTS = ["onnxruntime", "tf2onnx", "tensorflow-cpu"]


class SetupError(Exception):
    """The environment could not be made, or tf2onnx could not convert a model."""


def converted_path(workload: Workload) -> Path:
    # Not named after the workload, so that the batch sizes of one model share a conversion.
    identity = (workload.model, workload.model.stat().st_mtime_ns, workload.signature, workload.outputs)
    return BUILD / "onnx" / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.onnx"


def prepare(workload: Workload) -> None:
    """Converts the workload's model unless that was tried before. A refusal is remembered, as it takes as long."""
    _create_environment()
    target = converted_path(workload)
    refusal = target.with_suffix(".refused")
    if not target.exists() and not refusal.exists():
        print(f"converting {workload.name} to ONNX", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _run(PYTHON, "-m", "tf2onnx.convert", *_source_flags(workload), "--output", target)
        except SetupError as error:
            refusal.write_text(f"tf2onnx: {error}")
    if refusal.exists():
        raise SetupError(refusal.read_text())


def _source_flags(workload: Workload) -> list[str | Path]:
    if workload.model.is_dir():
        signature = ["--signature_def", workload.signature] if workload.signature else []
        return ["--saved-model", workload.model, "--tag", ",".join(workload.tags or ["serve"]), *signature]
    kind = "--checkpoint" if workload.model.suffix == ".meta" else "--graphdef"
    return [kind, workload.model, "--inputs", ",".join(workload.inputs), "--outputs", ",".join(workload.outputs)]


def _create_environment() -> None:
    ready = ENVIRONMENT / "ready"
    if not ready.exists():
        print(f"installing {', '.join(REQUIREMENTS)} in {ENVIRONMENT}", file=sys.stderr)
        _run(sys.executable, "-m", "venv", ENVIRONMENT)
        _run(PYTHON, "-m", "pip", "install", *REQUIREMENTS)
        ready.touch()


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise SetupError(done.stderr.strip().rpartition("\n")[2][:200] or f"exit status {done.returncode}")
