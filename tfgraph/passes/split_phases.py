"""Turns a transposed convolution into ordinary ones, which native kernels can run.

With stride s, the outputs whose places are equal modulo s all meet the same taps of the filter. Each such phase is a
convolution of stride one, and the result interleaves them.
"""

from typing import NamedTuple

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, dtypes, structure
from tfgraph.dialect.op import is_static, name_of, node_of
from tfgraph.dialect.ops.convolution import window_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import rewrite_program

MAX_PHASES = 16


class _Phase(NamedTuple):
    """Along one axis: the taps, in the order in which a convolution takes them, and its padding."""

    taps: list[int]
    before: int
    after: int


def split_phases(program: Program) -> bool:
    return rewrite_program(program, _split)


def _split(op: ir.OpView) -> bool:
    found = Symbol(op.result).match("Conv2DBackpropInput") if name_of(op) == "tfg.Conv2DBackpropInput" else None
    if not found or not is_static(op) or not found["filter"].match("Global") or found["data_format"] != "NHWC":
        return False
    x, filter, shape, node = found["out_backprop"], found["filter"], Symbol(op.result).type.dims, node_of(op)
    is_plain = {*found["dilations"], *found["strides"][::3]} == {1} and filter.shape[2] == shape[3]
    if not node or not is_plain or x.dtype is not dtypes.float32 or 0 in (*shape, *x.shape):
        return False
    pads = [before for before, _ in window_of(node, filter.shape).pads(shape[1:3])]
    strides = found["strides"][1:3]
    if strides[0] * strides[1] > MAX_PHASES:
        return False
    rows, columns = map(_phases, x.shape[1:3], shape[1:3], filter.shape, strides, pads)
    if not all(phase.taps and min(phase.before, phase.after) >= 0 for phase in rows + columns):
        return False
    with builder.in_place_of(op):
        turned = build("Transpose", filter, [0, 1, 3, 2])
        lines = [build("Pack", [_convolve(x, turned, row, column) for column in columns], axis=3) for row in rows]
        woven = build("Pack", lines, axis=2)
        whole = build("Reshape", woven, [shape[0], woven.shape[1] * len(rows), -1, shape[3]])
        structure.replace(op, [build("Slice", whole, [0] * 4, shape).ir])
    return True


def _phases(inputs: int, outputs: int, size: int, stride: int, padding: int) -> list[_Phase]:
    phases = []
    for place in range(stride):
        shift, first = divmod(place + padding, stride)
        taps = list(range(first, size, stride))[::-1]
        phases.append(_Phase(taps, len(taps) - 1 - shift, -(-outputs // stride) - inputs + shift))
    return phases


def _convolve(x: Symbol, filter: Symbol, row: _Phase, column: _Phase) -> Symbol:
    part = build("GatherV2", build("GatherV2", filter, row.taps, 0), column.taps, 1)
    padding = [0, 0, row.before, row.after, column.before, column.after, 0, 0]
    return build("Conv2D", x, part, strides=[1] * 4, padding="EXPLICIT", explicit_paddings=padding)
