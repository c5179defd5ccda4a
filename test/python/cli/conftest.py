from pathlib import Path
from typing import NamedTuple

import pytest

from tfgraph.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def tfgraph(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFGRAPH_TRACEBACK", "1")

    def run(*words, status=0):
        capsys.readouterr()
        try:
            found = main(list(map(str, words)))
        except SystemExit as exit:
            found = exit.code
        result = Result(found, *capsys.readouterr())
        assert result.status == status, result
        return result

    return run


@pytest.fixture
def examples():
    return Path(__file__).parents[3] / "examples"


@pytest.fixture
def identity(tmp_path):
    """Writes a model whose outputs are its inputs, which have these names and types."""

    def write(**types):
        arguments = ", ".join(f'%{name}: tensor<{type}> {{tfg.name = "{name}"}}' for name, type in types.items())
        results = ", ".join(f'tensor<{type}> {{tfg.name = "{name}"}}' for name, type in types.items())
        returned = f"{', '.join(f'%{name}' for name in types)} : {', '.join(f'tensor<{t}>' for t in types.values())}"
        (path := tmp_path / "identity.mlir").write_text(
            f"func.func @main({arguments}) -> ({results}) {{ return {returned} }}"
        )
        return path

    return write
