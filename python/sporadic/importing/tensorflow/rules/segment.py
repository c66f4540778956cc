"""Segment reductions and counts."""

from sporadic.importing.bodies import loop
from sporadic.importing.checks import require_equal, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import (
    axes_of,
    axis_of,
    count_of_ids,
    filled,
    flat,
    is_index,
    moved,
    take,
    with_last_dim_if,
    with_trailing_ones,
)
from sporadic.importing.nodes import Tensor

from .subnormals import flushed
from .table import Lowering, formulas, rule, same


def _sized(op: str, **attrs: bool) -> Lowering:
    """For an op type whose last input is the number of segments."""

    def lower(g: Draft, *inputs: Tensor) -> list[Tensor]:
        require_rank(g, inputs[-1], "num_segments", 0)
        return g.apply(op, *inputs, **attrs)

    return lower


for _combiner in ("Sum", "Mean", "SqrtN"):
    _op = f"SparseSegment{_combiner}"
    same(f"{_op} {_op}Grad", ignores="sparse_gradient")
    rule(f"{_op}WithNumSegments", ignores="sparse_gradient")(_sized(f"{_op}WithNumSegments"))
same("SegmentSum")

formulas(
    **{op: _sized(op) for op in ("UnsortedSegmentSum", "UnsortedSegmentProd")},
    **{op: _sized(op, spread_nan=False) for op in ("UnsortedSegmentMax", "UnsortedSegmentMin")},
    SegmentMax=lambda g, x, ids: g.SegmentMax(x, ids, spread_nan=False),
    SegmentMin=lambda g, x, ids: g.SegmentMin(x, ids, spread_nan=False),
    Unique=lambda g, x, *, out_idx: g.apply("Unique", flushed(g, x), out_idx=out_idx),
    ListDiff=lambda g, x, y, *, out_idx: g.apply(
        "ListDiff", flushed(g, x), flushed(g, y), out_idx=out_idx
    ),
)


def _lengths(g: Draft, segment_ids: Tensor) -> Tensor:
    """Of the sorted segments. Ids that are not sorted are refused."""
    return g.SegmentSum(filled(g, segment_ids, 1), segment_ids)


@rule("SegmentMean")
def _mean(g: Draft, x: Tensor, segment_ids: Tensor) -> Tensor:
    if x.is_float:
        return g.SparseSegmentMean(x, g.count_to(g.dim(x, 0)), segment_ids)
    divisors = g.Cast(g.Maximum(_lengths(g, segment_ids), 1), dtype=x.dtype)
    return g.Div(g.SegmentSum(x, segment_ids), with_trailing_ones(g, divisors, x.known_rank() - 1))


@rule("SegmentProd")
def _product(g: Draft, x: Tensor, segment_ids: Tensor) -> Tensor:
    return g.UnsortedSegmentProd(x, segment_ids, g.size(_lengths(g, segment_ids)))


@rule("Bincount")
def _count_all(g: Draft, x: Tensor, size: Tensor, weights: Tensor) -> Tensor:
    return _count(g, flat(g, x), size, flat(g, weights), binary_output=False)


@rule("DenseBincount")
def _count(g: Draft, x: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool) -> Tensor:
    require_rank(g, size, "the size", 0)
    x, weights = (with_last_dim_if(g, t, rank=0) for t in (x, weights))
    return g.Bincount(x, size, weights, binary_output=binary_output)


@rule("UniqueWithCounts")
def _unique_with_counts(g: Draft, x: Tensor, *, out_idx: str) -> list[Tensor]:
    y, idx = g.apply("Unique", flushed(g, x), out_idx=out_idx)
    return [y, idx, g.Bincount(idx, g.size(y), g.constant([], out_idx))]


@rule("UniqueV2")
def _unique_slices(g: Draft, x: Tensor, axes: Tensor, *, out_idx: str) -> list[Tensor]:
    if not axes_of(axes) or x.rank == 1:
        return g.apply("Unique", flushed(g, x), out_idx=out_idx)
    axis = axis_of(axes)
    slices = moved(g, flushed(g, x), axis, 0)
    count, *inner = g.dims(slices)
    width = g.product(inner)
    codes = g.Reshape(g.apply("Unique", flat(g, slices), out_idx="int64")[1], [count, width])

    def refine(column: Tensor, ids: list[Tensor]) -> tuple[list[Tensor], list[Tensor], None]:
        """Slices share an id while they are equal in all columns so far."""
        pairs = g.Add(g.Mul(take(g, codes, column, axis=1), count), ids[0])
        return g.apply("Unique", pairs, out_idx="int64")[1:], [], None

    (ids,), _ = loop(g, refine, [g.BroadcastTo(0, [count])], width)
    firsts = g.UnsortedSegmentMin(g.count_to(count), ids, count_of_ids(g, ids))
    return [take(g, x, firsts, axis), g.Cast(ids, dtype=out_idx)]


@rule("UniqueWithCountsV2")
def _count_slices(g: Draft, x: Tensor, axes: Tensor, *, out_idx: str) -> list[Tensor]:
    y, idx = _unique_slices(g, x, axes, out_idx=out_idx)
    kinds = g.dim(y, axis_of(axes) if axes_of(axes) else 0)
    return [y, idx, g.Bincount(idx, kinds, g.constant([], out_idx))]


@rule("HistogramFixedWidth")
def _histogram(g: Draft, x: Tensor, limits: Tensor, count: Tensor, *, dtype: str) -> Tensor:
    low, high = take(g, limits, 0), take(g, limits, 1)
    g.require(g.LogicalAnd(g.Less(low, high), g.Greater(count, 0)), "there must be a bin")
    g.require(g.Equal(x, x), "a value is NaN")
    bins = g.Cast(count, dtype="float64")
    step = g.Sub(*(g.Div(g.Cast(end, dtype="float64"), bins) for end in (high, low)))
    above = g.Sub(*(g.Cast(t, dtype="float64") for t in (g.Maximum(flat(g, x), low), low)))
    ids = g.Cast(g.Minimum(g.Div(above, step), g.Sub(bins, 1)), dtype="int32")
    return g.Bincount(ids, count, g.constant([], dtype))


@rule("SparseBincount")
def _count_sparse(
    g: Draft,
    indices: Tensor,
    x: Tensor,
    shape: Tensor,
    size: Tensor,
    weights: Tensor,
    *,
    binary_output: bool,
) -> Tensor:
    require_rank(g, indices, "the indices", 2)
    require_rank(g, x, "the values", 1)
    require_rank(g, shape, "the shape", 1)
    require_equal(g, g.dim(indices, 0), g.dim(x, 0), "there must be an index for each value")
    require_equal(
        g, g.dim(indices, 1), g.size(shape), "an index must have a coordinate for each dim"
    )
    g.require(is_index(g, indices, shape), "the indices must be inside the shape")
    is_vector = g.Equal(g.size(shape), 1)
    rows = g.Select(is_vector, 0, take(g, indices, 0, axis=1))
    height = g.Select(is_vector, 1, take(g, shape, 0))
    counts = _count_rows(g, rows, height, x, size, weights, binary_output)
    outer = g.Slice(shape, [0], [g.Select(is_vector, 0, g.constant(1))])
    return g.Reshape(counts, g.Concat([outer, g.vector([size])], axis=0))


@rule("RaggedBincount")
def _count_ragged(
    g: Draft, splits: Tensor, x: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool
) -> Tensor:
    splits, x = flat(g, splits), flat(g, x)
    rows, height = g.CSR2COO(splits, g.size(x)), g.Sub(g.size(splits), 1)
    return g.Reshape(_count_rows(g, rows, height, x, size, weights, binary_output), [height, size])


def _count_rows(
    g: Draft, rows: Tensor, height: Tensor, x: Tensor, size: Tensor, weights: Tensor, binary: bool
) -> Tensor:
    """The counts of all rows, end to end. A value past the last bin counts in none."""
    require_rank(g, size, "the size", 0)
    x, size = g.Cast(x, dtype="int64"), g.Cast(size, dtype="int64")
    g.require(g.GreaterEqual(x, 0), "the values to count must not be negative")
    total = g.Mul(height, size)
    bins = g.Select(g.Less(x, size), g.Add(g.Mul(rows, size), x), total)
    return g.Bincount(bins, total, flat(g, weights), binary_output=binary)
