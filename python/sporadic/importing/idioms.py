"""Short forms of what the rules of any importer often say."""

import itertools
from collections.abc import Sequence
from typing import Any

from .draft import Draft
from .emit import evaluate
from .nodes import INDEX_DTYPES, Size, Tensor, Unsupported


def axis_of(axis: Tensor) -> int:
    """An axis may be an input in the framework, but is an attribute here."""
    axes = axes_of(axis)
    if len(axes) != 1:
        raise Unsupported(f"it has {len(axes)} axes in place of one")
    return axes[0]


def axes_of(axes: Tensor) -> list[int]:
    return [int(axis) for axis in evaluate(axes, "the axis").flat]


def text_of(string: Tensor, role: str) -> str:
    try:
        return bytes(evaluate(string, role).item()).decode()
    except ValueError as error:
        raise Unsupported(f"{role} is not one string of UTF-8") from error


def take(g: Draft, x: Tensor, indices: Any, axis: int = 0) -> Tensor:
    return g.Gather(x, indices, axis=axis, batch_dims=0)


def flat(g: Draft, x: Tensor) -> Tensor:
    return x if x.rank == 1 else g.Reshape(x, [-1])


def with_trailing_ones(g: Draft, vector: Tensor, count: int) -> Tensor:
    """Shaped to be broadcast along the axis that has `count` more after it."""
    return g.Reshape(vector, [-1] + [1] * count)


def with_last_dim_if(g: Draft, x: Tensor, *, rank: int) -> Tensor:
    """Appends a dim of 1 to x if it has that rank."""
    if x.rank not in (rank, None):
        return x
    ones = g.BroadcastTo(1, [g.Equal(g.rank(x), rank)])
    return g.Reshape(x, g.Concat([g.shape(x), ones], axis=0))


def moved(g: Draft, x: Tensor, source: int, destination: int) -> Tensor:
    axes = list(range(x.known_rank()))
    if not axes or source % len(axes) == destination % len(axes):
        return x
    axes.insert(destination % len(axes), axes.pop(source))
    return g.Transpose(x, perm=axes)


def sliced(
    g: Draft, x: Tensor, axis: int, start: Size | None, end: Size | None, step: Size = 1
) -> Tensor:
    """As Python's `start:end:step`, along one axis."""
    axis += x.known_rank() if axis < 0 else 0
    before, own = (1 << axis) - 1, 1 << axis
    return g.StridedSlice(
        x,
        [*[0] * axis, start or 0],
        [*[0] * axis, end or 0],
        [*[1] * axis, step],
        begin_mask=before | own * (start is None),
        end_mask=before | own * (end is None),
    )


def head(g: Draft, x: Tensor, end: Size) -> Tensor:
    """As `x[:end]`."""
    return g.StridedSlice(x, [0], [end], [1])


def tail(g: Draft, x: Tensor, start: Size) -> Tensor:
    """As `x[start:]`."""
    return g.StridedSlice(x, [start], [0], [1], end_mask=1)


def split(g: Draft, x: Tensor, axis: int, sizes: Sequence[Tensor]) -> list[Tensor]:
    ends = list(itertools.accumulate(sizes, g.Add, initial=g.constant(0)))
    g.require(g.Equal(ends[-1], g.dim(x, axis)), f"the pieces must add up to dim {axis}")
    return [sliced(g, x, axis, start, end) for start, end in itertools.pairwise(ends)]


def padded(g: Draft, x: Tensor, axis: int, before: Tensor, after: Tensor, value: Tensor) -> Tensor:
    dims = g.dims(x)
    axis %= len(dims)
    first, last = (
        []
        if width == g.zero(width.dtype)
        else [g.BroadcastTo(value, [*dims[:axis], width, *dims[axis + 1 :]])]
        for width in (before, after)
    )
    return g.Concat([*first, x, *last], axis=axis)


def as_coo(g: Draft, x: Tensor) -> list[Tensor]:
    """A dense tensor with each element as an entry."""
    return [g.NonZero(g.BroadcastTo(1, g.shape(x))), flat(g, x), g.shape(x)]


def as_indices(g: Draft, x: Tensor) -> Tensor:
    return x if x.dtype in INDEX_DTYPES else g.Cast(x, dtype="int32")


def is_index(g: Draft, x: Tensor, limit: Size) -> Tensor:
    return g.LogicalAnd(g.GreaterEqual(x, 0), g.Less(x, limit))


def wrapped(g: Draft, places: Tensor, size: Tensor) -> Tensor:
    """A negative place counts from the end."""
    if places.value is not None and (places.value >= 0).all():
        return places
    return g.Select(g.Less(places, 0), g.Add(places, g.Cast(size, dtype=places.dtype)), places)


def count_of_ids(g: Draft, ids: Tensor) -> Tensor:
    """One more than the largest, or 0 if there are none."""
    return g.Add(g.Maximum(g.ReduceMax(ids), -1), 1)


def filled(g: Draft, like: Tensor, value: int) -> Tensor:
    return g.BroadcastTo(g.constant(value, like.dtype), g.shape(like))


def splits_of(g: Draft, lengths: Tensor) -> Tensor:
    """Where each row starts, and where the last ends."""
    return g.Concat([g.constant([0], lengths.dtype), g.CumSum(lengths)], axis=0)


def row_ids(g: Draft, lengths: Tensor, total: Size) -> Tensor:
    """For each element of consecutive rows, the number of its row."""
    return g.CSR2COO(splits_of(g, lengths), total)


def truncated(g: Draft, x: Tensor) -> Tensor:
    return g.Select(g.Less(x, 0), g.Ceil(x), g.Floor(x)) if x.is_float else x


def fmod(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    """The remainder with the sign of x, as in C."""
    if not x.is_float:
        return g.Sub(x, g.Mul(g.Div(x, y), y))
    rest = g.FloorMod(g.Abs(x), g.Abs(y))
    return g.Select(has_minus_sign(g, x), g.Neg(rest), rest)


def detached(g: Draft, x: Tensor) -> Tensor:
    return g.StopGradient(x) if x.is_float else x


def frozen(g: Draft, weight: Tensor) -> Tensor:
    """For one that the framework does not train. As a variable it can still be replaced."""
    return detached(g, weight) if g.is_trainable else weight


def has_minus_sign(g: Draft, x: Tensor) -> Tensor:
    """As -0 has too."""
    return g.Less(g.Add(x, g.Div(1, x)) if x.is_float else x, 0)
