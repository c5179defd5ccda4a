"""An evaluator that takes `xp` is written against the names that NumPy and `hlo` share, so it is its own lowering."""

import functools

from tfgraph.dialect import OPS
from tfgraph.lowering import hlo, lowers

for name, op in OPS.items():
    if op.evaluate and "xp" in op.evaluate.names:
        lowers(name)(functools.partial(op.evaluate.function, xp=hlo))
