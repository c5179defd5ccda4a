"""Makes one host op of each `tf.boolean_mask` and each `tf.nn.safe_embedding_lookup_sparse`.

On the small tensors of feature columns, the host's time goes by the number of ops.
"""

from typing import Any

import numpy as np
from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, dtypes, structure
from tfgraph.dialect.op import name_of
from tfgraph.dialect.program import Program
from tfgraph.dialect.types import type_of
from tfgraph.passes.dce import dce
from tfgraph.passes.driver import rewrite_program

Match = dict[str, Any]


def fuse_lookups(program: Program) -> None:
    for fuse in (_fuse_embedding, _fuse_mask):
        if rewrite_program(program, fuse):
            dce(program)


def _fuse_mask(op: ir.OpView) -> bool:
    if name_of(op) == "tfg.GatherNd":
        gather = _match(Symbol(op.result), "GatherNd", bad_indices_policy="")
        where = gather and gather["indices"].match("Where")
    elif name_of(op) in ("tfg.Gather", "tfg.GatherV2"):
        gather = _gather_of_rows(Symbol(op.result))
        where = gather and _where_in_vector(gather["indices"])
    else:
        return False
    if not (gather and where) or where["T"] is not dtypes.bool_ or gather["params"].dtype.kind == "handle":
        return False
    rank, shape = where["condition"].rank, gather["params"].shape
    if not rank or shape is None or len(shape) < rank or not all(shape[rank:]):  # No index into empty rows is checked.
        return False
    with builder.in_place_of(op):
        _replace(op, build("BooleanMask", gather["params"], where["condition"]))
    return True


def _fuse_embedding(op: ir.OpView) -> bool:
    """Empty rows are given an id, the rows of all ids are combined, and those that were empty are zeroed again."""
    if name_of(op) not in ("tfg.Select", "tfg.SelectV2") or not Symbol(op.result).match("Select", "SelectV2"):
        return False
    condition, zeros, combined = map(Symbol, op.operands)
    reduce, like = combined.match("SegmentReduce"), zeros.match("ZerosLike")
    if not (reduce and like and like["x"].ir == combined.ir and reduce["combiner"] in ("Sum", "Mean", "SqrtN")):
        return False
    gather = _gather_of_rows(reduce["data"])
    fill = gather and gather["indices"].match("SparseFillEmptyRows")
    if not (gather and fill and gather["params"].type.is_static and gather["params"].rank == 2):
        return False
    (count, width), default = gather["params"].shape, fill["default_value"].value
    indices, ids, empty, _ = gather["indices"].ir.owner.results
    if not (
        gather["indices"].ir == ids
        and fill["T"] in (dtypes.int32, dtypes.int64)
        and default is not None
        and default.shape == ()
        and 0 <= default < count
        and width
        and _is_first_column(reduce["segment_ids"], indices)
        and _is_count_of(reduce["num_segments"], reduce["segment_ids"])
        and _is_spread(condition, empty, width, broadcasts=name_of(op) == "tfg.SelectV2")
    ):
        return False
    with builder.in_place_of(op), reduce["data"].ir.owner.location:  # An id out of range is the gather's fault.
        shape = fill["dense_shape"] if fill["dense_shape"].value is None else fill["dense_shape"].value
        operands = gather["params"], fill["indices"], fill["values"], shape
        _replace(op, build("SparseLookup", *operands, combiner=reduce["combiner"]))
    return True


def _match(value: Any, name: str, **wanted: Any) -> Match | None:
    """The op that defines a value, if its attributes and constant operands are as wanted."""
    found = value.match(name) if isinstance(value, Symbol) else None
    known = {key: found[key].value if isinstance(found[key], Symbol) else found[key] for key in wanted} if found else {}
    return found if all(np.array_equal(known[key], wanted[key]) for key in known) else None


def _gather_of_rows(value: Symbol) -> Match | None:
    return _match(value, "GatherV2", axis=0, batch_dims=0) or value.match("Gather")


def _where_in_vector(value: Symbol) -> Match | None:
    flat, squeezed = _match(value, "Reshape", shape=[-1]), _match(value, "Squeeze", axis=[1])
    where = _match(flat["tensor"] if flat else squeezed and squeezed["input"], "Where")
    return where if where and where["condition"].rank == 1 else None


def _is_first_column(value: Symbol, matrix: ir.Value) -> bool:
    cast = _match(value, "Cast", DstT=dtypes.int32)
    masks = {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2, "ellipsis_mask": 0, "new_axis_mask": 0}
    column = _match(cast["x"] if cast else value, "StridedSlice", begin=[0, 0], end=[0, 1], strides=[1, 1], **masks)
    return column is not None and column["input"].ir == matrix


def _is_count_of(value: Any, ids: Symbol) -> bool:
    """As the ops on sorted segments expand: one more than the greatest id."""
    successor = _match(value, "AddV2", y=1)
    floor = successor and _match(successor["x"], "Maximum", y=-1)
    greatest = floor and _match(floor["x"], "Max", axis=0, keep_dims=False)
    return greatest is not None and greatest["input"].ir == ids.ir


def _is_spread(value: Symbol, vector: ir.Value, width: int, broadcasts: bool) -> bool:
    tile = _match(value, "Tile", multiples=[1, width])
    column = _match(tile["input"] if tile else value, "Reshape", shape=[-1, 1])
    return column is not None and column["tensor"].ir == vector and (bool(tile) or broadcasts or width == 1)


def _replace(op: ir.OpView, value: Symbol) -> None:
    value.ir.set_type(value.type.meet(type_of(op.result)).to_mlir())
    structure.replace(op, [value.ir])
