"""Ragged and sparse tensors as single values, which is how `map_fn` passes their rows."""

import itertools
from collections.abc import Sequence

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import head, row_ids, splits_of, tail, take
from sporadic.importing.nodes import Node, Tensor, Unsupported

from ..tensor_list import Pile, TensorList
from ..values import Opaque
from .table import formulas, rule


def encoded(g: Draft, parts: Sequence[Tensor]) -> Tensor:
    """A ragged tensor's parts are the row lengths of each level, and then the values."""
    return Tensor(Node(Opaque.ENCODED, g.name, parts), 0, "variant", None)


def decoded(x: Tensor) -> Sequence[Tensor]:
    if parts := x.made_by(Opaque.ENCODED):
        return parts
    raise Unsupported("it decodes what the function has not encoded as a variant")


def _lengths(g: Draft, splits: Tensor) -> Tensor:
    return g.Cast(g.Sub(tail(g, splits, 1), head(g, splits, -1)), dtype="int64")


@rule("RaggedTensorToVariant")
def _encode_ragged(
    g: Draft, levels: list[Tensor], values: Tensor, *, batched_input: bool
) -> Tensor:
    """A batch becomes a list of its rows."""
    parts = [*(_lengths(g, splits) for splits in levels), values]
    if not batched_input:
        return encoded(g, parts)
    if not levels:
        raise Unsupported("its batch is not ragged")
    bounds = itertools.accumulate(levels, lambda outer, inner: take(g, inner, outer))
    piles = [Pile(part, _lengths(g, ends)) for part, ends in zip(parts[1:], bounds, strict=True)]
    return TensorList(g.size(parts[0]), piles).handle(g)


@rule("RaggedTensorFromVariant", ignores="input_ragged_rank")
def _decode_ragged(g: Draft, x: Tensor, *, output_ragged_rank: int, Tsplits: str) -> list[Tensor]:
    if x.made_by(Opaque.LIST):
        piles = TensorList.of(x).joined(g)
        *levels, values = piles[0][1], *(rows for rows, _ in piles)
    else:
        *levels, values = decoded(x)
    if len(levels) != output_ragged_rank:
        raise Unsupported("its variant has another ragged rank")
    return [*(g.Cast(splits_of(g, lengths), dtype=Tsplits) for lengths in levels), values]


formulas(SerializeSparse=lambda g, *coo: encoded(g, coo))


@rule("SerializeManySparse")
def _encode_sparse_rows(g: Draft, indices: Tensor, values: Tensor, shape: Tensor) -> Tensor:
    count, inner = take(g, shape, 0), tail(g, shape, 1)
    heights = _lengths(g, g.COO2CSR(take(g, indices, 0, axis=1), count))
    piles = [
        Pile(g.Slice(indices, [0, 1], [-1, -1]), heights),
        Pile(values, heights),
        Pile(g.Tile(inner, [count]), g.BroadcastTo(g.size(inner), [count])),
    ]
    return TensorList(count, piles).handle(g)


@rule("DeserializeSparse")
def _decode_sparse(g: Draft, x: Tensor) -> Sequence[Tensor]:
    """Rows of different shapes get the largest of each dim."""
    if not x.made_by(Opaque.LIST):
        return decoded(x)
    (indices, heights), (values, _), (shapes, _) = TensorList.of(x).joined(g)
    count = g.size(heights)
    g.require(g.Greater(count, 0), "there must be a sparse tensor to decode")
    rows = g.ExpandDims(row_ids(g, heights, g.size(values)), axis=1)
    inner = g.ReduceMax(g.Reshape(shapes, [count, -1]), axis=[0])
    return [g.Concat([rows, indices], axis=1), values, g.Concat([g.vector([count]), inner], axis=0)]
