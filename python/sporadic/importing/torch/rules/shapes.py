"""Tensors that are made from nothing, views, and what else only moves elements."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import detached, flat, moved, padded, sliced, split, take, wrapped
from sporadic.importing.nodes import Size, Tensor, Unsupported

from ..values import Operand, cast, have_one_size
from .table import formulas, rule

Dims = tuple[int | None, ...]


def _full(g: Draft, dims: Sequence[Size], value: Operand = 0, *, dtype: str) -> Tensor:
    return g.BroadcastTo(cast(g, value, dtype), list(dims))


def _full_like(g: Draft, x: Tensor, value: Operand = 0, *, dtype: str) -> Tensor:
    return g.BroadcastTo(cast(g, value, dtype), g.shape(x))


formulas(
    _to_copy=lambda g, x, *, dtype: cast(g, x, dtype),
    copy=lambda g, x, source, _, *, dtype: _full_like(g, x, source, dtype=dtype),
    detach=detached,
    empty=_full,
    empty_like=_full_like,
    empty_strided=lambda g, dims, _, *, dtype: _full(g, dims, dtype=dtype),
    fill=_full_like,
    full=_full,
    full_like=_full_like,
    permute=lambda g, x, axes: g.Transpose(x, perm=[axis % len(axes) for axis in axes]),
    scalar_tensor=lambda g, value, *, dtype: cast(g, value, dtype),
    unsqueeze=lambda g, x, axis: g.ExpandDims(x, axis=axis),
)
rule("alias clone lift_fresh_copy")(lambda g, x: x)


def _random(op: str, g: Draft, dims: Sequence[Size], *, dtype: str) -> Tensor:
    drawn = g.apply(op, list(dims), dtype="float64" if dtype == "float64" else "float32")[0]
    return g.Cast(drawn, dtype=dtype)


formulas(
    rand=functools.partial(_random, "UniformReal"),
    randn=functools.partial(_random, "StandardNormal"),
    rand_like=lambda g, x, *, dtype: _random("UniformReal", g, g.dims(x), dtype=dtype),
    randn_like=lambda g, x, *, dtype: _random("StandardNormal", g, g.dims(x), dtype=dtype),
)


@rule("arange.start_step")
def _arange(g: Draft, start: Operand, end: Operand, step: Operand, *, dtype: str) -> Tensor:
    operands = (start, end, step)
    is_real = any(x.is_float if isinstance(x, Tensor) else isinstance(x, float) for x in operands)
    working = "float64" if is_real else "int64"
    return g.Cast(g.Range(*(cast(g, x, working) for x in operands)), dtype=dtype)


def _triangle(side: Any, g: Draft, rows: int, columns: int, offset: int, *, dtype: str) -> Tensor:
    return g.constant(side(rows, offset, columns), dtype)


formulas(
    tril_indices=lambda g, *sizes, dtype: _triangle(np.tril_indices, g, *sizes, dtype=dtype),
    triu_indices=lambda g, *sizes, dtype: _triangle(np.triu_indices, g, *sizes, dtype=dtype),
)


@rule("view.default _unsafe_view")
def _view(g: Draft, x: Tensor, dims: Sequence[Size], *, shape: Dims) -> Tensor:
    """A constant shape, where one says enough, lets the nodes on either side fuse."""
    if shape.count(None) <= 1 and 0 not in shape:
        return x if shape == x.shape else g.Reshape(x, [-1 if n is None else n for n in shape])
    return g.Reshape(x, list(dims))


@rule("expand")
def _expand(g: Draft, x: Tensor, dims: Sequence[Size]) -> Tensor:
    rank = len(dims)
    return g.BroadcastTo(x, [g.dim(x, i - rank) if n == -1 else n for i, n in enumerate(dims)])


@rule("squeeze.dims")
def _squeeze(g: Draft, x: Tensor, axes: Sequence[int]) -> Tensor:
    """The export has taken each dim that varies for more than 1. A batch of one is kept."""
    dims = x.origin.shape
    named = {axis % len(dims) for axis in axes if dims}
    ones = [axis for axis in sorted(named) if isinstance(dims[axis], int) and dims[axis] == 1]
    for axis in [axis for axis in range(len(dims)) if axis not in ones][1:]:
        if axis in named:
            g.require(g.NotEqual(g.dim(x, axis), 1), f"the export does not squeeze dim {axis}")
    return g.Squeeze(x, axis=ones) if ones else x


@rule("repeat")
def _repeat(g: Draft, x: Tensor, counts: Sequence[Size]) -> Tensor:
    for _ in range(len(counts) - x.known_rank()):
        x = g.ExpandDims(x, axis=0)
    return g.Tile(x, list(counts))


@rule("slice.Tensor")
def _slice(g: Draft, x: Tensor, axis: int, *bounds: Size, shape: Dims) -> Tensor:
    """The export takes any dim that varies to be long enough for a slice of 2."""
    part = slice_along(g, x, axis, *bounds)
    if (length := shape[axis]) and x.shape and x.shape[axis] is None:
        g.require(g.Equal(g.dim(part, axis), length), f"dim {axis} is too short for the slice")
    return part


def slice_along(
    g: Draft, x: Tensor, axis: int, start: Size | None, end: Size | None, step: Size
) -> Tensor:
    start, end = None if start == 0 else start, None if end == 2**63 - 1 else end
    return x if (start, end, step) == (None, None, 1) else sliced(g, x, axis, start, end, step)


@rule("select.int")
def _select(g: Draft, x: Tensor, axis: int, place: Size) -> Tensor:
    return take(g, x, wrapped(g, cast(g, place, "int64"), g.dim(x, axis)), axis)


@rule("split_with_sizes")
def _split(g: Draft, x: Tensor, sizes: Sequence[Size], axis: int) -> list[Tensor]:
    return split(g, x, axis, [cast(g, n, "int64") for n in sizes])


@rule("cat")
def _join(g: Draft, parts: Sequence[Tensor], axis: int, *, dtype: str) -> Tensor:
    """PyTorch passes over an empty vector, whatever the rank of the others."""
    kept = [x for x in parts if x.shape != (0,)] or parts[:1]
    return g.Concat([cast(g, x, dtype) for x in kept], axis=axis)


formulas(
    stack=lambda g, xs, axis, *, dtype: g.Stack([cast(g, x, dtype) for x in xs], axis=axis),
)


@rule("flip")
def _flip(g: Draft, x: Tensor, axes: Sequence[int]) -> Tensor:
    for axis in axes if x.rank else ():
        x = sliced(g, x, axis, None, None, -1)
    return x


@rule("constant_pad_nd")
def pad(g: Draft, x: Tensor, widths: Sequence[Size], value: Operand) -> Tensor:
    """The widths are pairs, from the last dim back. A negative one cuts."""
    for axis, pair in enumerate(zip(widths[::2], widths[1::2], strict=True)):
        before, after = (cast(g, width, "int64") for width in pair)
        x = padded(g, x, -1 - axis, g.ReLU(before), g.ReLU(after), cast(g, value, x.dtype))
        if any(isinstance(width, Tensor) or width < 0 for width in pair):
            end = g.Add(g.dim(x, -1 - axis), g.Minimum(after, 0))
            x = sliced(g, x, -1 - axis, g.ReLU(g.Neg(before)), end)
    return x


@rule("unfold unfold_copy")
def _windows(g: Draft, x: Tensor, axis: int, width: int, step: int) -> Tensor:
    if not x.rank:
        return g.BroadcastTo(x, [width])
    axis %= x.rank
    g.require(g.GreaterEqual(g.dim(x, axis), width), f"dim {axis} is shorter than a window")
    starts = g.Range(0, g.Sub(g.dim(x, axis), width - 1), step)
    places = g.Add(g.ExpandDims(starts, axis=1), g.constant(np.arange(width)))
    return moved(g, take(g, x, places, axis), axis + 1, -1)


@rule("as_strided")
def _as_strided(
    g: Draft, x: Tensor, dims: Sequence[Size], strides: Sequence[Size], offset: Size | None
) -> Tensor:
    if not x.origin.is_contiguous() or x.origin._base is not None:
        raise Unsupported("its input is a view, or is not contiguous")
    places = cast(g, offset or 0, "int64")
    for n, stride in zip(dims, strides, strict=True):
        steps = g.Mul(g.count_to(cast(g, n, "int64")), cast(g, stride, "int64"))
        places = g.Add(g.ExpandDims(places, axis=-1), steps)
    return take(g, flat(g, x), places)


@rule("diagonal")
def diagonal(g: Draft, x: Tensor, offset: int, first: int, second: int) -> Tensor:
    rank = x.known_rank()
    others = [axis for axis in range(rank) if axis not in (first % rank, second % rank)]
    row, column = max(-offset, 0), max(offset, 0)
    count = g.Minimum(g.Sub(g.dim(x, first), row), g.Sub(g.dim(x, second), column))
    places = g.Add(g.ExpandDims(g.count_to(g.ReLU(count)), axis=1), g.constant([row, column]))
    front = g.Transpose(x, perm=[first % rank, second % rank, *others])
    return moved(g, g.GatherNd(front, places), 0, -1)


def narrowed(g: Draft, x: Tensor, like: Tensor, but: int | None = None) -> Tensor:
    """The corner of x that has the sizes of `like`, but for one axis."""
    result = x
    for axis in range(x.known_rank()):
        if axis != but and not have_one_size(x, like, axis):
            result = sliced(g, result, axis, None, g.dim(like, axis))
    return result
