"""Sorting, searching and distinct elements."""

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import flat, moved, sliced, take
from sporadic.importing.nodes import Size, Tensor, Unsupported

from ..values import Operand, cast, common_dtype
from .indexing import gather
from .table import formulas, rule


@rule("topk")
def _top(
    g: Draft, x: Tensor, k: Size, axis: int, largest: bool, _sorted: bool = True
) -> list[Tensor]:
    if not x.rank:
        return [x, g.constant(0)]
    rows = moved(g, g.Cast(x, dtype=x.dtype.replace("bool", "uint8")), axis, -1)
    values, places = g.apply("TopK", rows, cast(g, k, "int64"), largest=largest)
    return [moved(g, t, -1, axis) for t in (g.Cast(values, dtype=x.dtype), places)]


@rule("sort.default")
def _sort(g: Draft, x: Tensor, axis: int = -1, descending: bool = False) -> list[Tensor]:
    return _top(g, x, g.dim(x, axis) if x.rank else 1, axis, descending)


rule("sort.stable")(lambda g, x, *, stable, dim, descending: _sort(g, x, dim, descending))


@rule("kthvalue")
def _kth(g: Draft, x: Tensor, k: Size, axis: int, keep: bool) -> list[Tensor]:
    if not x.rank:
        return _top(g, x, k, axis, largest=False)
    lasts = [sliced(g, t, axis, -1, None) for t in _top(g, x, k, axis, largest=False)]
    return lasts if keep else [g.Squeeze(t, axis=[axis]) for t in lasts]


@rule("median.dim")
def _median(g: Draft, x: Tensor, axis: int, keep: bool) -> list[Tensor]:
    """The lower of two, or NaN if there is one, which sorts last."""
    count = g.dim(x, axis) if x.rank else g.constant(1)
    middle, last = (_kth(g, x, k, axis, keep) for k in (g.FloorDiv(g.Add(count, 1), 2), count))
    return [
        g.Select(g.NotEqual(last[0], last[0]), *pair) for pair in zip(last, middle, strict=True)
    ]


rule("median.default")(lambda g, x: _median(g, flat(g, x), 0, keep=False)[0])


@rule("searchsorted")
def _search(
    g: Draft,
    bounds: Tensor,
    x: Operand,
    *,
    out_int32: bool,
    right: bool,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    dtype = common_dtype(bounds, x)
    bounds = gather(g, bounds, -1, sorter) if sorter else bounds
    places = g.SearchSorted(
        cast(g, bounds, dtype), cast(g, x, dtype), right=right or side == "right"
    )
    return g.Cast(places, dtype="int32") if out_int32 else places


formulas(
    bucketize=lambda g, x, bounds, *, out_int32, right: _search(
        g, bounds, x, out_int32=out_int32, right=right
    )
)


@rule("isin")
def _is_among(
    g: Draft, x: Operand, members: Operand, *, assume_unique: bool, invert: bool
) -> Tensor:
    dtype = common_dtype(x, members)
    x, ordered = cast(g, x, dtype), _sort(g, flat(g, cast(g, members, dtype)))[0]
    first, end = (g.SearchSorted(ordered, x, right=right) for right in (False, True))
    is_found = g.LogicalAnd(g.Less(first, end), g.Equal(x, x))  # NaN is among nothing.
    return g.LogicalNot(is_found) if invert else is_found


@rule("unique_consecutive")
def runs_of(g: Draft, x: Tensor, _inverse: bool, _counts: bool, axis: int | None) -> list[Tensor]:
    slices = flat(g, x) if axis is None else moved(g, x, axis, 0)
    places = g.count_to(g.dim(slices, 0))
    differs = g.NotEqual(slices, take(g, slices, g.ReLU(g.Sub(places, 1))))
    differs = g.ReduceAny(differs, axis=list(range(1, slices.known_rank())))
    is_first = g.LogicalOr(differs, g.Equal(places, 0))
    values = g.GatherNd(slices, g.NonZero(is_first))
    runs = g.Sub(g.CumSum(g.Cast(is_first, dtype="int64")), 1)
    counts = g.Bincount(runs, g.dim(values, 0))
    if axis is None:
        return [values, g.Reshape(runs, g.shape(x)), counts]
    return [moved(g, values, 0, axis), runs, counts]


@rule("unique_dim")
def _distinct_slices(g: Draft, x: Tensor, axis: int, *_: bool) -> list[Tensor]:
    """Stable sorts by each element of a slice, from the last, order the slices."""
    count, *dims = g.dims(slices := moved(g, x, axis, 0))
    if (width := g.product(dims).value) is None:
        raise Unsupported("the size of its slices varies")
    order = g.count_to(count)
    for column in reversed(range(int(width))):
        keys = take(g, take(g, g.Reshape(slices, [count, int(width)]), column, 1), order)
        order = take(g, order, _sort(g, keys)[1])
    values, runs, counts = runs_of(g, take(g, x, order, axis), True, True, axis)
    return [values, g.UnsortedSegmentSum(runs, order, count), counts]


@rule("_unique2")
def _distinct(g: Draft, x: Tensor, *_: bool) -> list[Tensor]:
    values, inverse, counts = _distinct_slices(g, flat(g, x), 0)
    return [values, g.Reshape(inverse, g.shape(x)), counts]
