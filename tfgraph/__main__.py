"""`python -m tfgraph` is the `tfgraph` command."""

import sys

from tfgraph.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
