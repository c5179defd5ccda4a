"""Where the two commands start. It imports little, so that Ctrl-C is heard while the compiler is being imported."""

import os
import signal


def tfgraph() -> int:
    _end_on_interrupt()
    from tfgraph.cli.main import main

    return main()


def tfgraph_opt() -> int:
    _end_on_interrupt()
    from tfgraph.cli.opt import main

    return main()


def _end_on_interrupt() -> None:
    """Before and after a command's work there is nothing to undo; and extensions garble KeyboardInterrupt."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
