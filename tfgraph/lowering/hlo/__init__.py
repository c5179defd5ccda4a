"""A small emitter for StableHLO, so that lowering rules read as mathematics. It builds at MLIR's insertion point."""

from tfgraph.lowering.hlo.contraction import convolution, dot, reduce_window
from tfgraph.lowering.hlo.control import case, for_loop, while_loop
from tfgraph.lowering.hlo.faults import check
from tfgraph.lowering.hlo.movement import (
    concat,
    dynamic_slice,
    dynamic_update_slice,
    full,
    gather_nd,
    iota,
    pad,
    reverse,
    scatter_nd,
    sort,
    stack,
    take,
)
from tfgraph.lowering.hlo.pointwise import (
    bitcast,
    ceil,
    clamp,
    complex_,
    conj,
    cos,
    exp,
    expm1,
    floor,
    imag,
    is_finite,
    log,
    log1p,
    logistic,
    maximum,
    minimum,
    real,
    round_away,
    round_even,
    rsqrt,
    sign,
    sin,
    sqrt,
    tanh,
    where,
    widened,
)
from tfgraph.lowering.hlo.value import Value, align, as_value, constant, create, elementwise, emit, fill_region, reduce
