"""Elementwise arithmetic on two broadcast operands."""

import numpy as np

from tfgraph.dialect import Operand, Shape, declare, evaluates, shapes

UFUNCS = {"Add": np.add, "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply}


@declare(*UFUNCS, kind="elementwise")
def binary(x: Operand, y: Operand, /) -> Shape:
    return shapes.broadcast(x.shape, y.shape)


for name, ufunc in UFUNCS.items():
    evaluates(name)(lambda x, y, /, ufunc=ufunc: ufunc(x, y))
