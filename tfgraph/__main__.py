"""`python -m tfgraph` is the `tfgraph` command."""

import sys

from tfgraph.cli import launch

if __name__ == "__main__":
    sys.exit(launch.tfgraph())
