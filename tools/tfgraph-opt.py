#!/usr/bin/env python3
"""Runs `tfgraph-opt` from a checkout, whether or not tfgraph is installed."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tfgraph.cli.opt import main

sys.exit(main())
