"""TensorFlow's lists of tensors, which graphs lack, as a few tensors each."""

from collections.abc import Sequence
from typing import NamedTuple

from sporadic.importing.bodies import cond
from sporadic.importing.checks import are_equal, require_equal
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import count_of_ids, head, is_index, tail, take
from sporadic.importing.nodes import Node, Shape, Tensor, Unsupported

from .values import Opaque

_UNSET = "an element of the list is not set"


class Pile(NamedTuple):
    """The elements of a list up to the last that was set. Those before it that were not are zeros.

    They are stacked in `rows`. If their first dims differ, they are joined instead, and `heights`
    has those dims, or -1 for one that was not set. The other dims of a pile without rows mean
    nothing.
    """

    rows: Tensor
    heights: Tensor | None = None

    @staticmethod
    def empty(g: Draft, dtype: str, shape: Shape, is_joined: bool = False) -> "Pile":
        dims = [dim or 0 for dim in shape or ()]
        rows = g.BroadcastTo(g.zero(dtype), [0, *dims[is_joined:]])
        return Pile(rows, g.constant([]) if is_joined else None)

    def held(self, g: Draft) -> Tensor:
        return g.dim(self.heights or self.rows, 0)

    def get(self, g: Draft, index: Tensor) -> Tensor:
        if not self.heights:
            return take(g, self.rows, index)
        start, height = _height_of_first(g, self.heights, index), take(g, self.heights, index)
        g.require(g.GreaterEqual(height, 0), _UNSET)
        return g.StridedSlice(self.rows, [start], [g.Add(start, height)], [1])

    def put(self, g: Draft, index: Tensor, item: Tensor) -> "Pile":
        """It copies all the others."""
        after = g.Add(index, 1)
        if self.heights:
            start, end = (_height_of_first(g, self.heights, i) for i in (index, after))
            marks = Pile(g.Add(self.heights, 1)).put(g, index, g.Add(g.dim(item, 0), 1)).rows
            return Pile(_spliced(g, self.rows, start, end, [item]), g.Sub(marks, 1))
        item = g.ExpandDims(item, axis=0)
        gap = _zeros_like_rows(g, item, g.ReLU(g.Sub(index, self.held(g))))
        return Pile(_spliced(g, self.rows, index, after, [gap, item]))

    def scatter(self, g: Draft, indices: Tensor, items: Tensor) -> "Pile":
        """Of the items for one index, the last stays."""

        def scattered() -> list[Tensor]:
            zeros = _zeros_like_rows(g, items, g.constant(1))
            pool = g.Concat([zeros, _fitted(g, self.rows, items), items], axis=0)
            held = self.held(g)
            reach = g.Maximum(held, g.Add(g.ReduceMax(indices), 1))
            claims = g.Range(g.Add(held, 1), g.dim(pool, 0), 1)
            claimed = g.SparseToDenseV2(indices, [reach], claims, 0, validate_indices=False)
            own = g.Add(g.count_to(reach), 1)
            return [take(g, pool, g.Maximum(claimed, g.Select(g.Greater(own, held), 0, own)))]

        return Pile(*cond(g, g.Greater(g.size(indices), 0), scattered, lambda: [self.rows]))

    def first(self, g: Draft, count: Tensor) -> "Pile":
        if not self.heights:
            return Pile(head(g, self.rows, count))
        rows = head(g, self.rows, _height_of_first(g, self.heights, count))
        return Pile(rows, head(g, self.heights, count))


def _height_of_first(g: Draft, heights: Tensor, count: Tensor) -> Tensor:
    return g.ReduceSum(g.ReLU(head(g, heights, count)))


def _zeros_like_rows(g: Draft, rows: Tensor, count: Tensor) -> Tensor:
    return g.BroadcastTo(g.zero(rows.dtype), _with_height(g, rows, count))


def _with_height(g: Draft, rows: Tensor, height: Tensor) -> Tensor:
    return g.Concat([g.vector([height]), tail(g, g.shape(rows), 1)], axis=0)


def _fitted(g: Draft, rows: Tensor, others: Tensor) -> Tensor:
    """Ready to be joined to the others."""
    shape = _with_height(g, others, g.dim(rows, 0))
    with g.unless(g.Equal(g.dim(rows, 0), 0)):
        g.require(are_equal(g, g.shape(rows), shape), "the elements of a list must have one shape")
    return g.Reshape(rows, shape)


def _spliced(g: Draft, rows: Tensor, start: Tensor, end: Tensor, new: list[Tensor]) -> Tensor:
    rows = _fitted(g, rows, new[-1])
    return g.Concat([head(g, rows, start), *new, tail(g, rows, end)], axis=0)


class TensorList(NamedTuple):
    length: Tensor  # An int64.
    piles: Sequence[Pile]  # One, or one for each part of a ragged or sparse element.
    shape: Shape = None  # What is known of each element's.

    @staticmethod
    def of(x: Tensor) -> "TensorList":
        if x.node.op is not Opaque.LIST:
            raise Unsupported("its list is not made by the function")
        length, *parts = x.node.operands()
        piles = map(Pile, parts[::2], parts[1::2]) if parts[1:] else [Pile(*parts)]
        return TensorList(length, list(piles), x.node.attrs["shape"])

    def handle(self, g: Draft) -> Tensor:
        parts = [self.length, *(part for pile in self.piles for part in pile if part)]
        return Tensor(Node(Opaque.LIST, g.name, parts, {"shape": self.shape}), 0, "variant", None)

    def part_shapes(self) -> list[Shape]:
        """Those that hold whatever is written."""
        is_joined = self.piles[0].heights is not None
        rows = None if self.shape is None else (None, *self.shape[is_joined:])
        return [(), *([rows, (None,)] * len(self.piles) if is_joined else [rows])]

    def reaching(self, g: Draft, indices: Tensor, may_grow: bool) -> "TensorList":
        """Long enough for these indices."""
        is_inside = g.GreaterEqual(indices, 0) if may_grow else is_index(g, indices, self.length)
        g.require(is_inside, "an index is outside its list")
        needed = count_of_ids(g, indices)
        return self._replace(length=g.Maximum(self.length, needed)) if may_grow else self

    def stacked(self, g: Draft) -> Tensor:
        """With zeros for the elements that were not set."""
        (rows, heights), *others = self.piles
        if heights or others:
            raise Unsupported("it stacks a list whose elements may differ in shape")
        held = g.dim(rows, 0)
        if held == self.length and held.value != 0:
            return rows
        missing = g.Sub(self.length, held)
        if self.shape is not None and None not in self.shape:
            rows = g.Reshape(rows, [held, *self.shape])
        else:
            with g.unless(g.Equal(missing, 0)):
                g.require(g.Greater(held, 0), "no element of the list is set, nor is their shape")
        return cond(
            g,
            g.Equal(missing, 0),
            lambda: [rows],
            lambda: [g.Concat([rows, _zeros_like_rows(g, rows, missing)], axis=0)],
        )[0]

    def joined(self, g: Draft) -> list[list[Tensor]]:
        """The rows and the heights of each pile."""
        require_equal(g, self.piles[0].held(g), self.length, _UNSET)
        if heights := self.piles[0].heights:
            g.require(g.GreaterEqual(heights, 0), _UNSET)
        return [list(filter(None, pile)) for pile in self.piles]
