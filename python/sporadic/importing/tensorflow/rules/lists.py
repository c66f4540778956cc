"""The ops behind a TensorArray."""

import itertools
from collections.abc import Iterator
from typing import Any

from sporadic.importing.checks import require_equal, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import flat, tail, take
from sporadic.importing.nodes import Shape, Tensor, Unsupported

from ..tensor_list import Pile, TensorList
from .table import rule
from .variants import decoded, encoded

_CONCATS = ("TensorListConcat", "TensorListConcatV2")


def _static(shape: Tensor) -> Shape:
    """An element's shape has -1 for a dim that is not known, and is -1 if the rank is not."""
    if shape.value is None or shape.rank == 0:
        return None
    return tuple(None if dim < 0 else int(dim) for dim in shape.value)


def _opened(handle: Tensor, shape: Tensor) -> TensorList:
    """An op that reads a list may know more of its elements than the one that made it."""
    items = TensorList.of(handle)
    known = Tensor(handle.node, 0, "", items.shape).refined(_static(shape))
    return items._replace(shape=known.shape)


def _number(g: Draft, x: Tensor) -> Tensor:
    return g.Cast(x if x.rank == 0 else g.Reshape(x, []), dtype="int64")


def _length(g: Draft, x: Tensor) -> Tensor:
    g.require(g.GreaterEqual(x, 0), "the length of a list is negative")
    return _number(g, x)


def _readers(handle: Any) -> Iterator[Any]:
    """The ops of TensorFlow's that get this list, or what becomes of it."""
    pending, found = [handle], set[Any]()
    while pending:
        handle = pending.pop()
        for op in set(handle.consumers()) - found:
            found.add(op)
            yield op
            is_loop = op.type in ("While", "StatelessWhile")
            following = zip(
                op.inputs if is_loop else itertools.repeat(handle), op.outputs, strict=False
            )
            pending += [y for x, y in following if x is handle and y.dtype.name == "variant"]


@rule("TensorListReserve")
def _reserve(g: Draft, shape: Tensor, length: Tensor, *, element_dtype: str, node: Any) -> Tensor:
    """How the elements are kept depends on how they will be read."""
    known, readers = _static(shape), {op.type: op for op in _readers(node.outputs[0])}
    if element_dtype == "variant":
        piles = [Pile.empty(g, dtype, None, is_joined=True) for dtype in _part_dtypes(readers)]
        return TensorList(_length(g, length), piles).handle(g)
    is_joined = any(op in readers for op in _CONCATS) and not (known and known[0] is not None)
    pile = Pile.empty(g, element_dtype, known, is_joined)
    return TensorList(_length(g, length), [pile], known).handle(g)


def _part_dtypes(readers: dict[str, Any]) -> list[str]:
    """Of each element of a list of variants."""
    if decoder := readers.get("RaggedTensorFromVariant"):
        return [*["int64"] * (len(decoder.outputs) - 2), decoder.outputs[-1].dtype.name]
    if decoder := readers.get("DeserializeSparse"):
        return [part.dtype.name for part in decoder.outputs]
    raise Unsupported("its elements are variants, and become no ragged or sparse tensor")


@rule("EmptyTensorList", takes="element_dtype node")
def _empty(g: Draft, shape: Tensor, capacity: Tensor, **attrs: Any) -> Tensor:
    """A list here has no limit."""
    return _reserve(g, shape, g.constant(0), **attrs)


@rule("TensorListFromTensor")
def _unstack(g: Draft, x: Tensor, shape: Tensor) -> Tensor:
    if x.dtype == "variant":  # A vector of encoded rows is a list already.
        return TensorList.of(x).handle(g)
    return TensorList(g.dim(x, 0), [Pile(x)], _static(shape)).handle(g)


@rule("TensorListStack")
def _stack(
    g: Draft, handle: Tensor, shape: Tensor, *, element_dtype: str, num_elements: int
) -> Tensor:
    items = _opened(handle, shape)
    if num_elements != -1:
        g.require(
            g.Equal(items.length, num_elements), f"the list must have {num_elements} elements"
        )
    return handle if element_dtype == "variant" else items.stacked(g)


@rule("TensorListLength")
def _count(g: Draft, handle: Tensor) -> Tensor:
    return g.Cast(TensorList.of(handle).length, dtype="int32")


@rule("TensorListElementShape")
def _element_shape(g: Draft, handle: Tensor, *, shape_type: str) -> Tensor:
    shape = TensorList.of(handle).shape
    return g.constant(-1 if shape is None else [-1 if n is None else n for n in shape], shape_type)


@rule("TensorListGetItem")
def _get(g: Draft, handle: Tensor, index: Tensor, shape: Tensor, *, element_dtype: str) -> Tensor:
    items = _opened(handle, shape)
    if not items.piles[0].heights:
        return take(g, items.stacked(g), index if index.rank == 0 else _number(g, index))
    parts = [pile.get(g, _number(g, index)) for pile in items.piles]
    return encoded(g, parts) if element_dtype == "variant" else parts[0]


@rule("TensorListGather")
def _gather(g: Draft, handle: Tensor, indices: Tensor, shape: Tensor) -> Tensor:
    return take(g, _opened(handle, shape).stacked(g), flat(g, indices))


@rule("TensorListSetItem")
def _set(
    g: Draft, handle: Tensor, index: Tensor, item: Tensor, *, resize_if_index_out_of_bounds: bool
) -> Tensor:
    index = _number(g, index)
    items = TensorList.of(handle).reaching(g, index, resize_if_index_out_of_bounds)
    parts = decoded(item) if item.dtype == "variant" else [item]
    if len(parts) != len(items.piles):
        raise Unsupported("the elements of its list are variants of different kinds")
    piles = [pile.put(g, index, part) for pile, part in zip(items.piles, parts, strict=True)]
    return items._replace(piles=piles).handle(g)


@rule("TensorListPushBack")
def _push(g: Draft, handle: Tensor, item: Tensor) -> Tensor:
    return _set(g, handle, TensorList.of(handle).length, item, resize_if_index_out_of_bounds=True)


@rule("TensorListPopBack")
def _pop(g: Draft, handle: Tensor, shape: Tensor, *, element_dtype: str) -> list[Tensor]:
    last = g.Sub(TensorList.of(handle).length, 1)
    return [_resize(g, handle, last), _get(g, handle, last, shape, element_dtype=element_dtype)]


@rule("TensorListResize")
def _resize(g: Draft, handle: Tensor, length: Tensor) -> Tensor:
    items, length = TensorList.of(handle), _length(g, length)
    piles = [pile.first(g, length) for pile in items.piles]
    return TensorList(length, piles, items.shape).handle(g)


@rule("TensorListScatterIntoExistingList")
def _scatter_into(g: Draft, handle: Tensor, x: Tensor, indices: Tensor) -> Tensor:
    require_rank(g, indices, "the indices", 1)
    require_equal(g, g.dim(x, 0), g.size(indices), "there must be an index for each row")
    indices = g.Cast(indices, dtype="int64")
    items = TensorList.of(handle).reaching(g, indices, may_grow=True)
    if items.piles[0].heights:
        raise Unsupported("it scatters into a list whose elements may differ in shape")
    return items._replace(piles=[items.piles[0].scatter(g, indices, x)]).handle(g)


@rule("TensorListScatter TensorListScatterV2")
def _scatter(
    g: Draft, x: Tensor, indices: Tensor, shape: Tensor, length: Tensor | None = None
) -> Tensor:
    """A length of -1 is for as many as it takes."""
    length = g.ReLU(_number(g, length)) if length else g.constant(0)
    items = TensorList(length, [Pile.empty(g, x.dtype, _static(shape))], _static(shape))
    return _scatter_into(g, items.handle(g), x, indices)


@rule("TensorListSplit")
def _split(g: Draft, x: Tensor, shape: Tensor, heights: Tensor) -> Tensor:
    g.require(g.GreaterEqual(heights, 0), "a length is negative")
    require_equal(g, g.ReduceSum(heights), g.dim(x, 0), "the lengths must add up to dim 0")
    return TensorList(g.size(heights), [Pile(x, heights)]).handle(g)


@rule(" ".join(_CONCATS), ignores="element_shape")
def _concat(g: Draft, handle: Tensor, *shapes: Tensor) -> list[Tensor]:
    items = _opened(handle, shapes[0]) if shapes else TensorList.of(handle)
    if items.piles[0].heights:
        return items.joined(g)[0]
    rows = items.stacked(g)
    total = g.vector([g.Mul(items.length, g.dim(rows, 1))])
    shape = g.Concat([total, tail(g, g.shape(rows), 2)], axis=0)
    return [g.Reshape(rows, shape), g.BroadcastTo(g.dim(rows, 1), [items.length])]
