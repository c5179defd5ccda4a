"""How a command meets its shell: exit status, error output and signals."""

import os
import signal
import sys
from collections.abc import Callable

from tfgraph.errors import Error


def run_command(name: str, command: Callable[[], int | None]) -> int:
    """A fault in the input is a message on stderr and status 1."""
    try:
        status = command() or 0
        sys.stdout.flush()
        return status
    except Error as error:
        report(name, error)
    except MemoryError:
        report(name, Error("out of memory"))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1


def report(name: str, error: Error) -> None:
    text = str(error) if error.place and error.place.file else f"{name}: error: {error}"
    print(text.encode(errors="backslashreplace").decode(), file=sys.stderr)
