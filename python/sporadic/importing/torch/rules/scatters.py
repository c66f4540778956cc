"""Writing and reducing by index."""

import math
from collections.abc import Sequence

import numpy as np

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import count_of_ids, flat, moved, row_ids, take, with_trailing_ones
from sporadic.importing.nodes import Size, Tensor, Unsupported

from ..values import Operand, cast
from .indexing import Subscript, gather, is_mask, whole_slices
from .shapes import diagonal, narrowed, slice_along
from .table import formulas, rule

_REDUCTIONS = {"add": "sum", "multiply": "prod", "amax": "max", "amin": "min"}
_OF_NOTHING = {"sum": 0, "mean": 0, "prod": 1, "max": -math.inf, "min": math.inf}


def reduce_rows(
    g: Draft, x: Tensor, ids: Tensor, rows: Tensor, how: str, include_self: bool = True
) -> Tensor:
    """Combines `rows[k]` into `x[ids[k]]`. A row of x that no id names stays as it is."""
    how = _REDUCTIONS.get(how, how)
    if how == "replace":
        return g.ScatterNd(x, g.ExpandDims(ids, axis=1), rows, reduce=how)
    if x.dtype == "bool":
        x, rows = (g.Cast(t, dtype="int64") for t in (x, rows))
        return g.Cast(reduce_rows(g, x, ids, rows, how, include_self), dtype="bool")
    size, is_zero = g.dim(x, 0), x.made_by("BroadcastTo")[:1] == (g.zero(x.dtype),)
    counts = with_trailing_ones(g, g.Bincount(ids, size), x.known_rank() - 1)
    if how in ("sum", "mean"):
        g.require(g.GreaterEqual(ids, 0), "an index is negative")
        result = g.UnsortedSegmentSum(rows, ids, size)
        result = g.Add(x, result) if include_self and not is_zero else result
        if how == "mean":
            result = _mean(g, result, g.Add(counts, 1) if include_self else g.Maximum(counts, 1))
        if is_zero:
            return result
    else:
        start = x if include_self else g.BroadcastTo(_of_nothing(g, how, x), g.shape(x))
        result = g.ScatterNd(start, g.ExpandDims(ids, axis=1), rows, reduce=how)
    return result if include_self else g.Select(g.Greater(counts, 0), result, x)


def _mean(g: Draft, sums: Tensor, counts: Tensor) -> Tensor:
    return (g.Div if sums.is_float else g.FloorDiv)(sums, g.Cast(counts, dtype=sums.dtype))


def _of_nothing(g: Draft, how: str, like: Tensor) -> Tensor:
    value = _OF_NOTHING[how]
    if not like.is_float and math.isinf(value):
        value = np.iinfo(like.dtype).max if value > 0 else np.iinfo(like.dtype).min
    return g.constant(value, like.dtype)


@rule("index_reduce")
def _reduce_slices(
    g: Draft,
    x: Tensor,
    axis: int,
    ids: Tensor,
    slices: Tensor,
    how: str,
    *,
    include_self: bool = True,
) -> Tensor:
    if not x.rank:
        return _put(g, x, ids, slices, how, include_self)
    front, rows = (moved(g, t, axis, 0) for t in (x, slices))
    return moved(g, reduce_rows(g, front, flat(g, ids), rows, how, include_self), 0, axis)


@rule("scatter_reduce")
def _scatter(
    g: Draft,
    x: Tensor,
    axis: int,
    index: Tensor,
    source: Operand,
    how: str,
    *,
    include_self: bool = True,
) -> Tensor:
    axis %= x.known_rank() or 1
    if isinstance(source, Tensor) and source.rank:
        source = narrowed(g, source, index)
    else:
        source = g.BroadcastTo(cast(g, source, x.dtype), g.shape(index))
    if x.rank and (ids := whole_slices(g, x, axis, index)):
        return _reduce_slices(g, x, axis, ids, source, how, include_self=include_self)
    places = gather(g, _numbered(g, x), axis, index)
    return _put(g, x, places, source, how, include_self)


def _numbered(g: Draft, x: Tensor) -> Tensor:
    """Each element's place in x. What is read from this says where to write, and is checked."""
    numbers = g.Reshape(g.count_to(g.size(x)), g.shape(x))
    return Tensor(numbers.node, numbers.index, numbers.dtype, x.shape, x.origin)


def _put(
    g: Draft, x: Tensor, places: Tensor, source: Tensor, how: str, include_self: bool = True
) -> Tensor:
    result = reduce_rows(g, flat(g, x), flat(g, places), flat(g, source), how, include_self)
    return g.Reshape(result, g.shape(x))


formulas(
    scatter=lambda g, x, axis, index, y, *, reduce="replace": _scatter(
        g, x, axis, index, y, reduce
    ),
    scatter_add=lambda g, x, axis, index, y: _scatter(g, x, axis, index, y, "sum"),
    diagonal_scatter=lambda g, x, source, *which: _put(
        g, x, diagonal(g, _numbered(g, x), *which), source, "replace"
    ),
)


@rule("index_add")
def _add_slices(
    g: Draft, x: Tensor, axis: int, ids: Tensor, slices: Tensor, *, alpha: Operand
) -> Tensor:
    scaled = slices if alpha == 1 else g.Mul(slices, cast(g, alpha, x.dtype))
    return _reduce_slices(g, x, axis, ids, scaled, "sum")


@rule("slice_scatter")
def _set_slice(g: Draft, x: Tensor, source: Tensor, axis: int, *bounds: Size) -> Tensor:
    ids = slice_along(g, g.count_to(g.dim(x, axis)), 0, *bounds)
    return _reduce_slices(g, x, axis, ids, cast(g, source, x.dtype), "replace")


@rule("index_put _unsafe_index_put")
def _index_put(
    g: Draft, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool
) -> Tensor:
    values, rank, mask = cast(g, values, x.dtype), x.known_rank(), indices[0]
    subscript = Subscript.of(g, x, indices)
    if mask and len(indices) == 1 and is_mask(mask) and values.rank == 0 and not accumulate:
        for _ in range(rank - mask.known_rank()):
            mask = g.ExpandDims(mask, axis=-1)
        return g.Select(g.Cast(mask, dtype="bool"), values, x)
    front = g.Transpose(x, perm=subscript.axes)
    *count, depth = g.dims(subscript.coordinates)
    dims = [*count, *g.dims(front)[int(depth.value or 0) :]]
    order = subscript.result_axes(len(dims))
    while values.known_rank() > len(dims):
        values = g.Squeeze(values, axis=[0])
    values = g.Transpose(g.BroadcastTo(values, [dims[i] for i in order]), perm=_inverse(order))
    if accumulate and x.dtype == "bool":
        front, values = (g.Cast(t, dtype="int64") for t in (front, values))
    result = g.ScatterNd(
        front, subscript.coordinates, values, reduce="sum" if accumulate else "replace"
    )
    return g.Cast(g.Transpose(result, perm=_inverse(subscript.axes)), dtype=x.dtype)


def _inverse(permutation: list[int]) -> list[int]:
    return [permutation.index(axis) for axis in range(len(permutation))]


@rule("masked_scatter")
def _masked_scatter(g: Draft, x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x = g.Select(mask, x, x)  # Each is broadcast to the other.
    places = flat(g, g.NonZero(flat(g, g.BroadcastTo(mask, g.shape(x)))))
    return _put(g, x, places, take(g, flat(g, source), g.count_to(g.size(places))), "replace")


@rule("segment_reduce")
def _reduce_segments(
    g: Draft,
    x: Tensor,
    how: str,
    *,
    lengths: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    unsafe: bool,
    initial: float | None,
) -> Tensor:
    if offsets and offsets.rank == 1 and axis == 0:
        x = slice_along(g, x, 0, take(g, offsets, 0), g.ReduceMax(offsets), 1)
        lengths = g.Sub(
            slice_along(g, offsets, 0, 1, None, 1), slice_along(g, offsets, 0, 0, -1, 1)
        )
    if not lengths or lengths.rank != 1 or axis != 0:
        raise Unsupported("only segments along the first dim are supported")
    how = _REDUCTIONS.get(how, how)
    value = _of_nothing(g, how, x) if initial is None else g.constant(initial, x.dtype)
    start = g.BroadcastTo(value, [g.dim(lengths, 0), *g.dims(x)[1:]])
    result = reduce_rows(g, start, row_ids(g, lengths, g.dim(x, 0)), x, how.replace("mean", "sum"))
    if how != "mean":
        return result
    counts = lengths if initial is None else g.Maximum(lengths, 1)
    return _mean(g, result, with_trailing_ones(g, counts, x.known_rank() - 1))


@rule("bincount")
def _count(g: Draft, x: Tensor, weights: Tensor | None, least: Size, *, dtype: str) -> Tensor:
    ids = g.Cast(x, dtype="int64")
    size = g.Maximum(count_of_ids(g, ids), least)
    return g.Bincount(ids, size, weights and g.Cast(weights, dtype=dtype))
