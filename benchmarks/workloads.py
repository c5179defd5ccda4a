"""What is measured: seeded Keras SavedModels, built on first use, and public models where they are at hand.

Both kinds are folders with `case.json` (how to call the model) and `io.npz` (inputs, and TensorFlow's answers).
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "bench"
PUBLIC_MODELS = ROOT.parent / "shared" / "models"
BATCH_SIZES = {
    "resnet50": (1, 8),
    "mobilenet_v2": (1, 8),
    "efficientnet_b0": (1, 8),
    "transformer": (1, 8),
    "lstm": (1, 32),
    "mlp": (1, 256),
}

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Workload:
    """One model with one set of inputs."""

    folder: Path
    model: Path
    signature: str | None
    tags: list[str] | None
    inputs: list[str]
    outputs: list[str]
    rtol: float
    atol: float
    is_tf2: bool
    flops: int | None
    """The work of a call's matmuls and convolutions, done directly; known for the Keras models only."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        case = json.loads((folder / "case.json").read_text())
        return cls(
            folder=folder,
            model=(folder / case["model"]).resolve(),
            is_tf2="tf2" in case["features"],
            flops=case.get("flops"),
            **{key: case[key] for key in ("signature", "tags", "inputs", "outputs", "rtol", "atol")},
        )

    @property
    def name(self) -> str:
        return self.folder.name

    def feeds(self) -> Arrays:
        with np.load(self.folder / "io.npz") as io:
            arrays = {name: io[f"in{k}"] for k, name in enumerate(self.inputs)}
        return {name: array.astype(object) if array.dtype.kind == "S" else array for name, array in arrays.items()}

    def mismatch(self, results: Arrays) -> str | None:
        """Says how the results of a first call differ from TensorFlow's, if they do."""
        with np.load(self.folder / "io.npz") as io:
            for k, name in enumerate(self.outputs):
                got, want = np.asarray(results[name]), io[f"out{k}"]
                if got.shape != want.shape:
                    return f"{name} has shape {got.shape}, expected {want.shape}"
                if want.dtype.kind in "fc":
                    same = np.isclose(got, want, self.rtol, self.atol, equal_nan=True)
                else:
                    same = got.astype(want.dtype) == want
                if not np.all(same):
                    return f"{name} differs in {want.size - np.count_nonzero(same)} of {want.size} elements"
        return None


def case_folder(architecture: str, batch: int) -> Path:
    return BUILD / "cases" / f"{architecture}-b{batch}"


def select(pattern: str = "", public_models: Path = PUBLIC_MODELS) -> list[Workload]:
    """Returns the workloads whose names match, building the Keras models that are missing."""
    folders = []
    for architecture, batches in BATCH_SIZES.items():
        cases = [case_folder(architecture, batch) for batch in batches]
        wanted = [folder for folder in cases if re.search(pattern, folder.name)]
        if not all((folder / "case.json").exists() for folder in wanted):
            _build(architecture)
        folders += wanted
    public = sorted(case.parent for case in public_models.glob("*/case.json"))
    folders += [folder for folder in public if re.search(pattern, folder.name)]
    return [Workload.read(folder) for folder in folders]


def _build(architecture: str) -> None:
    # In a process of its own, because on Linux a worker's peak memory starts from its parent's.
    print(f"building {architecture}", file=sys.stderr)
    command = [sys.executable, "-m", "benchmarks.keras_models", architecture]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\nCould not build {architecture}. The benchmark needs tensorflow and keras.")
