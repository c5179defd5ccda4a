"""Parsing `tf.Example` records into dense, sparse and ragged tensors."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfgraph.dialect import Array, Dims, DType, Operand, Shape, declare, dtypes, evaluates, shapes
from tfgraph.dialect.ops import ragged
from tfgraph.dialect.ops.strings import quoted, raw
from tfgraph.errors import Error, require
from tfgraph.limits import limits

_MESSAGES = {
    "Example": "features:1:Features",
    "Features": "feature:1:{}Feature",
    "Feature": "bytes_list:1:|BytesList float_list:2:|FloatList int64_list:3:|Int64List",
    "BytesList": "value:1:*bytes",
    "FloatList": "value:1:*float",
    "Int64List": "value:1:*int64",
}
_LISTS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}

Types = tuple[DType, ...]
Keys = Sequence[Any]


@declare("ParseExample")
def parse_batch(
    serialized: Operand,
    names: Operand,
    sparse_keys: list[Operand],
    dense_keys: list[Operand],
    dense_defaults: list[Operand],
    sparse_types: Types,
    dense_shapes: tuple[Shape, ...],
) -> list[Shape | Operand]:
    for key in sparse_keys + dense_keys:
        key.ranked(0, "a key")
    _match("sparse_types", len(sparse_types), sparse_keys=len(sparse_keys))
    _match("dense_shapes", len(dense_shapes), dense_keys=len(dense_keys))
    batch = serialized.ranked(1, "serialized")
    _check_names(names, batch)
    return _results(batch, len(sparse_types), dense_defaults, dense_shapes)


@declare("ParseExampleV2")
def parse_any(
    serialized: Operand,
    names: Operand,
    sparse_keys: Operand,
    dense_keys: Operand,
    ragged_keys: Operand,
    dense_defaults: list[Operand],
    num_sparse: int,
    sparse_types: Types,
    ragged_value_types: Types,
    ragged_split_types: Types,
    dense_shapes: tuple[Shape, ...],
) -> list[Shape | Operand]:
    batch, count = serialized.shape, len(ragged_value_types)
    require(len(batch or ()) <= 1, f"'serialized' must be a scalar or a vector, found shape {shapes.show(batch)}")
    _check_names(names, batch)
    _match("sparse_types", len(sparse_types), sparse_keys=sparse_keys.size, num_sparse=num_sparse)
    _match("dense_shapes", len(dense_shapes), dense_keys=dense_keys.size)
    _match("ragged_value_types", count, ragged_keys=ragged_keys.size, ragged_split_types=len(ragged_split_types))
    splits = (0 if batch == () else shapes.total([serialized.size, 1]),)
    return [*_results(batch, num_sparse, dense_defaults, dense_shapes), *[(None,)] * count, *[splits] * count]


@declare("ParseSingleExample")
def parse_single(
    serialized: Operand,
    dense_defaults: list[Operand],
    num_sparse: int,
    sparse_keys: tuple[str, ...],
    dense_keys: tuple[str, ...],
    sparse_types: Types,
    dense_shapes: tuple[Shape, ...],
) -> list[Shape | Operand]:
    _match("sparse_types", len(sparse_types), sparse_keys=len(sparse_keys), num_sparse=num_sparse)
    _match("dense_shapes", len(dense_shapes), dense_keys=len(dense_keys))
    return _results(serialized.ranked(0, "serialized"), num_sparse, dense_defaults, dense_shapes)


def _match(name: str, count: int, **others: int | None) -> None:
    for other, found in others.items():
        shapes.same_dim(count, found, f"the counts of '{name}' and '{other}'")


def _check_names(names: Operand, batch: Shape) -> None:
    if names.size:
        shapes.same([names.shape, batch], "the shapes of 'names' and 'serialized'")


def _results(
    batch: Shape, sparse_count: int, defaults: list[Operand], dense_shapes: tuple[Shape, ...]
) -> list[Shape | Operand]:
    _match("dense_shapes", len(dense_shapes), dense_defaults=len(defaults))
    features = [_dense_feature(shape, default) for shape, default in zip(dense_shapes, defaults)]
    if batch is None:
        return [*[(None, None)] * sparse_count, *[(None,)] * (2 * sparse_count), *[None] * len(features)]
    sparse: list[Shape | Operand] = [(None, len(batch) + 1), (None,), Operand.vector((*batch, None), dtypes.int64)]
    return [*(part for part in sparse for _ in range(sparse_count)), *(batch + shape for shape in features)]


def _dense_feature(shape: Shape, default: Operand) -> Dims:
    """A first dimension of unknown size is padded with the default. Otherwise an empty default means required."""
    if shape is None or None in shape[1:] or 0 in shape:
        raise Error(f"a dense shape must be positive, and known after its first dimension, found {shapes.show(shape)}")
    if None in shape:
        require(default.size in (1, None), f"the padding must be one value, found shape {shapes.show(default.shape)}")
    elif default.size:
        shapes.same([shape, default.shape], "the shapes of a dense feature and of its default")
    return shape


@evaluates("ParseExample", "ParseExampleV2", "ParseSingleExample")
def evaluate_parse(
    serialized: Array,
    sparse_keys: Keys,
    dense_keys: Keys,
    dense_defaults: list[Array],
    sparse_types: Types,
    Tdense: Types,
    dense_shapes: tuple[Dims, ...],
    ragged_keys: Keys = (),
    ragged_value_types: Types = (),
) -> list[Array]:
    examples = list(map(_features, serialized.ravel().tolist()))

    def lists(keys: Keys, types: Types) -> list[list[Any]]:
        return [[row or () for row in _lists(examples, *feature)] for feature in zip(_names(keys), types)]

    sparse = _sparse(lists(sparse_keys, sparse_types), sparse_types, len(examples)) if sparse_types else []
    flat = map(ragged.flatten, lists(ragged_keys, ragged_value_types), [dtype.numpy for dtype in ragged_value_types])
    dense = [_dense(examples, *feature) for feature in zip(_names(dense_keys), Tdense, dense_shapes, dense_defaults)]
    rows = [(values, ragged.row_splits(lengths)) for values, lengths in flat]
    if serialized.ndim == 0:
        sparse = [[indices[:, 1:], values, shape[1:]] for indices, values, shape in sparse]
        dense = [batch[0, ...] for batch in dense]
        rows = [(values, splits[:0]) for values, splits in rows]
    return [*(x for part in zip(*sparse) for x in part), *dense, *(x for part in zip(*rows) for x in part)]


@functools.cache
def _parser() -> tuple[Any, type[Exception]]:
    from google.protobuf.message import DecodeError

    from tfgraph import protobufs

    return protobufs.classes(_MESSAGES)["Example"].FromString, DecodeError


def _features(record: bytes) -> Any:
    parse, fault = _parser()
    try:
        return parse(record).features.feature
    except (fault, UnicodeDecodeError):
        raise Error(f"{quoted(record)} is not a serialized tf.Example") from None


def _names(keys: Keys) -> list[str]:
    """Keys come as an attribute, as a list of scalars or as a vector."""
    texts = keys.ravel().tolist() if isinstance(keys, np.ndarray) else keys
    texts = [raw(key) if isinstance(key, str) else key if isinstance(key, bytes) else key.item() for key in texts]
    return [text.decode(errors="replace") for text in texts]


def _lists(examples: list[Any], name: str, dtype: DType) -> list[Any]:
    """Each example's values for a feature, or None if it lacks the feature."""
    expected, rows = _LISTS[dtype], list[Any]()
    for features in examples:
        feature = features.get(name)
        values = None if feature is None else getattr(feature, expected).value[:]
        if values == [] and (kind := feature.WhichOneof("value")) != expected:
            require(kind is None, f"the feature '{name}' of example {len(rows)} must be a {expected}, found a {kind}")
            values = None
        rows.append(values)
    return rows


def _sparse(features: list[list[Any]], types: Types, batch: int) -> list[list[Array]]:
    """The indices and the shapes of all the features are worked out together, as there may be hundreds."""
    lengths = np.array([len(row) for rows in features for row in rows], np.int64)
    rows, columns = ragged.coordinates(lengths)
    indices = np.array([rows % batch, columns]).T
    dims = np.full((len(features), 2), batch)
    dims[:, 1] = lengths.reshape(len(features), batch).max(1, initial=0)
    values = [np.fromiter(itertools.chain(*rows), dtype.numpy) for rows, dtype in zip(features, types)]
    ends = itertools.accumulate(map(len, values))
    return [[indices[end - len(flat) : end], flat, shape] for end, flat, shape in zip(ends, values, dims)]


def _dense(examples: list[Any], name: str, dtype: DType, shape: Dims, default: Array) -> Array:
    rows, filler = _lists(examples, name, dtype), default.ravel().tolist()
    padded, size = None in shape, math.prod(dim or 1 for dim in shape)
    values: list[Any] = []
    width = max((len(row or ()) for row in rows), default=0) if padded else size
    limits.check("max_tensor_bytes", len(rows) * width * dtype.numpy.itemsize, "the size in bytes of a feature")
    for index, row in enumerate(rows):
        if row is None:
            if not filler:
                raise Error(f"example {index} lacks the feature '{name}', which has no default")
            row = [] if padded else filler
        if len(row) % size if padded else len(row) != size:
            raise Error(f"the feature '{name}' of example {index} has {len(row)} values for shape {shapes.show(shape)}")
        values += row + filler * (width - len(row)) if padded else row
    return np.fromiter(values, dtype.numpy).reshape(len(rows), *(dim or width // size for dim in shape))
