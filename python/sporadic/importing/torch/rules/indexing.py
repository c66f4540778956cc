"""Reading by index."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from sporadic.importing.checks import require_equal
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import flat, moved, row_ids, take, wrapped
from sporadic.importing.nodes import Size, Tensor

from ..values import have_one_size
from .shapes import narrowed
from .table import formulas, rule


class Subscript(NamedTuple):
    """What `x[indices]` means, by NumPy's rules."""

    axes: list[int]  # The indexed ones, and then the others.
    coordinates: Tensor  # One for each indexed axis, along the last dim.
    place: int  # Of the indices' dims, in the result.

    @staticmethod
    def of(g: Draft, x: Tensor, indices: Sequence[Tensor | None]) -> "Subscript":
        places = _by_axis(g, x, indices)
        indexed, columns = list(places), list(places.values())
        if len(columns) > 1:
            shape = g.shape(functools.reduce(g.Add, columns))
            columns = [g.BroadcastTo(column, shape) for column in columns]
        others = [axis for axis in range(x.known_rank()) if axis not in places]
        are_adjacent = indexed[-1] - indexed[0] < len(indexed)
        return Subscript([*indexed, *others], g.Stack(columns, axis=-1), indexed[0] * are_adjacent)

    def result_axes(self, rank: int) -> list[int]:
        """For each dim of the result, where it is if those of the indices come first."""
        width = self.coordinates.known_rank() - 1
        rest = list(range(width, rank))
        return [*rest[: self.place], *range(width), *rest[self.place :]]


def _by_axis(g: Draft, x: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """A mask stands for the places where it holds, along as many axes as it has."""
    places, axis = {}, 0
    for index in indices:
        if index is None:
            axis += 1
        elif is_mask(index):
            found = g.NonZero(index)
            for own in range(index.known_rank()):
                require_equal(g, g.dim(index, own), g.dim(x, axis), f"the mask must fit dim {axis}")
                places[axis] = take(g, found, own, 1)
                axis += 1
        else:
            places[axis] = wrapped(g, g.Cast(index, dtype="int64"), g.dim(x, axis))
            axis += 1
    return places


def is_mask(index: Tensor) -> bool:
    return index.dtype in ("bool", "uint8")


@rule("index.Tensor _unsafe_index.Tensor")
def _index(
    g: Draft, x: Tensor, indices: Sequence[Tensor | None], *, shape: tuple[int, ...]
) -> Tensor:
    if len(places := _by_axis(g, x, indices)) == 1:
        [(axis, index)] = places.items()
        return take(g, x, index, axis)
    subscript = Subscript.of(g, x, indices)
    gathered = g.GatherNd(g.Transpose(x, perm=subscript.axes), subscript.coordinates)
    return g.Transpose(gathered, perm=subscript.result_axes(len(shape)))


def whole_slices(g: Draft, x: Tensor, axis: int, index: Tensor) -> Tensor | None:
    """The vector that `index` repeats over all of x's other dims, as graph networks make it."""
    source: Tensor = next(iter(index.made_by("BroadcastTo")), index)
    if source.shape is None or source.rank != x.rank or not have_one_size(source, index, axis):
        return None
    others = [i for i in range(len(source.shape)) if i != axis]
    if all(source.shape[i] == 1 and have_one_size(index, x, i) for i in others):
        return flat(g, source)
    return None


@rule("gather")
def gather(g: Draft, x: Tensor, axis: int, index: Tensor) -> Tensor:
    rank = x.known_rank()
    if rank <= 1:
        return take(g, flat(g, x), index)
    axis %= rank
    if ids := whole_slices(g, x, axis, index):
        return take(g, x, ids, axis)
    rows, places = (moved(g, t, axis, -1) for t in (narrowed(g, x, index, but=axis), index))
    return moved(g, g.Gather(rows, places, axis=rank - 1, batch_dims=rank - 1), -1, axis)


@rule("masked_select")
def _masked_select(g: Draft, x: Tensor, mask: Tensor) -> Tensor:
    x = g.Select(mask, x, x)  # Each is broadcast to the other.
    return g.GatherNd(flat(g, x), g.NonZero(flat(g, g.BroadcastTo(mask, g.shape(x)))))


@rule("repeat_interleave.Tensor")
def _repeated_places(g: Draft, counts: Tensor, *, output_size: Size | None) -> Tensor:
    g.require(g.GreaterEqual(counts, 0), "a count is negative")
    return row_ids(g, counts, g.ReduceSum(counts) if output_size is None else output_size)


formulas(
    index_select=lambda g, x, axis, index: take(g, x, flat(g, index), axis) if x.rank else x,
    nonzero=lambda g, x: g.NonZero(x),
)
