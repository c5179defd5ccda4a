"""What takes a real process: signals, terminals and pipes."""

import os
import pty
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ENDLESS = """
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "tfg.While"(%x) ({
  ^bb0(%a: tensor<f32>):
    %go = "tfg.Equal"(%a, %a) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tfg.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<f32>):
    %b = "tfg.Cos"(%a) : (tensor<f32>) -> tensor<f32>
    "tfg.yield"(%b) : (tensor<f32>) -> ()
  }) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
"""
STUCK_WRITER = """
import threading
from tfgraph.cli.shell import output_file, run_command

def write():
    with output_file("out.npz") as file:
        file.write(b"half")
        print("writing", flush=True)
        threading.Event().wait()

run_command("writer", write)
"""
INTERRUPTED_IMPORT = """
import pkgutil, signal, sys

sys.addaudithook(lambda event, details: event == "import" and details[0] == "numpy" and signal.raise_signal(2))
pkgutil.resolve_name(sys.argv[1])()
"""
SCRIPTS = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]["scripts"]


def start(*words, **options):
    def hear_interrupts():  # A shell starts background jobs deaf to them.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen([sys.executable, *map(str, words)], preexec_fn=hear_interrupts, **options)


def test_progress_on_a_terminal_and_ctrl_c_in_an_endless_loop(tmp_path):
    (tmp_path / "loop.mlir").write_text(ENDLESS)
    terminal, device = pty.openpty()
    process = start("-m", "tfgraph", "run", "loop.mlir", "--input", "1", "-o", "out.npz", cwd=tmp_path, stderr=device)
    os.close(device)
    try:
        shown = b""
        while shown.count(b"compiling and running...") < 8:
            shown += os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    finally:
        process.kill()
        os.close(terminal)
    assert os.listdir(tmp_path) == ["loop.mlir"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_partial_file(tmp_path, number):
    process = start("-c", STUCK_WRITER, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"writing\n"
    process.send_signal(number)
    assert process.communicate(timeout=60) == (b"", b"")
    assert (process.returncode, os.listdir(tmp_path)) == (128 + number, [])


@pytest.mark.parametrize("command", SCRIPTS)
def test_ctrl_c_while_a_command_starts(command):
    process = start("-c", INTERRUPTED_IMPORT, SCRIPTS[command], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert (*process.communicate(timeout=60), process.returncode) == (b"", b"", 130)


def test_a_closed_pipe_is_quiet(examples):
    process = start(
        "-m", "tfgraph", "import", examples / "digits_model", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 1
