"""Convolution and pooling. Their attributes have an element for each dim, in the data's order."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from sporadic.importing.checks import require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.emit import evaluate
from sporadic.importing.idioms import flat, moved, padded, take
from sporadic.importing.nodes import Tensor, Unsupported

from .moves import pad, reverse
from .table import rule

_SLIDING = "strides padding explicit_paddings data_format"


def channel_axis(data_format: str) -> int:
    if data_format == "NCHW_VECT_C":
        raise Unsupported(f"data_format={data_format!r} is not supported")
    return 1 if data_format.startswith("NC") or data_format == "CHANNELS_FIRST" else -1


def _spatial(elements: Sequence[int], data_format: str, plain: int = 1) -> list[int]:
    """Those for the batch and the channels must be `plain`."""
    if not elements:
        return []
    batch, *spatial = elements
    if (batch, spatial.pop(0 if channel_axis(data_format) == 1 else -1)) != (plain, plain):
        raise Unsupported("its window moves over the batch or the channels")
    return spatial


def _interleaved(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [element for pair in zip(first, second, strict=True) for element in pair]


def _slide(
    g: Draft,
    op: str,
    x: Tensor,
    *operands: Tensor,
    strides: Sequence[int],
    padding: str,
    data_format: str,
    explicit_paddings: Sequence[int] = (),
    dilations: Sequence[int] = (),
    **attrs: Any,
) -> Tensor:
    require_rank(g, x, "the input", len(strides))
    axis, x = channel_axis(data_format), x.refined((None,) * len(strides))
    sides = (_spatial(explicit_paddings[side::2], data_format, plain=0) for side in (0, 1))
    (y,) = g.apply(
        op,
        moved(g, x, axis, -1),
        *operands,
        strides=_spatial(strides, data_format),
        dilations=_spatial(dilations, data_format),
        padding=_interleaved(*sides),
        same=padding == "SAME",
        **attrs,
    )
    return moved(g, y, -1, axis)


def _channels(x: Tensor, axis: int) -> int | None:
    return x.shape[axis] if x.shape else None


@rule("Conv2D Conv3D Conv", ignores="use_cudnn_on_gpu groups", takes=f"{_SLIDING} dilations")
def _convolve(g: Draft, x: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
    """The channels are in groups if the filter has fewer."""
    given, taken = _channels(x, channel_axis(attrs["data_format"])), _channels(weights, -2)
    groups = max(given // taken, 1) if given and taken else 1
    return _slide(g, "Convolution", x, weights, groups=groups, **attrs)


@rule("DepthwiseConv2dNative", takes=f"{_SLIDING} dilations")
def _convolve_each(g: Draft, x: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
    groups = _channels(weights, -2) or _channels(x, channel_axis(attrs["data_format"]))
    if not groups:
        raise Unsupported("the number of channels is unknown")
    *window, channels, multiplier = g.dims(weights)
    weights = g.Reshape(weights, [*window, 1, g.Mul(channels, multiplier)])
    return _slide(g, "Convolution", x, weights, groups=groups, **attrs)


@rule("Conv2DBackpropInput", ignores="use_cudnn_on_gpu", takes=f"{_SLIDING} dilations")
def _convolve_back(g: Draft, shape: Tensor, weights: Tensor, y: Tensor, **attrs: Any) -> Tensor:
    """A transposed convolution: the mirrored filter slides over y, spread out by the strides."""
    layout, rank = attrs["data_format"], len(attrs["strides"])
    if shape.shape != (rank,):
        raise Unsupported("its input_sizes lack the batch and the channels")
    y = moved(g, y.refined((None,) * rank), channel_axis(layout), -1)
    sizes = [take(g, g.Cast(shape, dtype="int64"), i) for i in range(rank)]
    sizes = sizes[2:] if channel_axis(layout) == 1 else sizes[1:-1]
    strides, dilations = (_spatial(attrs[name], layout) for name in ("strides", "dilations"))
    margins = _spatial(attrs["explicit_paddings"][::2], layout, plain=0) or [0] * len(sizes)
    for i, (size, stride, margin) in enumerate(zip(sizes, strides, margins, strict=True)):
        count, reach = g.dim(y, i + 1), g.Mul(g.Sub(g.dim(weights, i), 1), dilations[i])
        covered = g.Add(g.Mul(g.Sub(count, 1), stride), g.Add(reach, 1))
        is_same = attrs["padding"] == "SAME"
        before = g.FloorDiv(g.ReLU(g.Sub(covered, size)), 2) if is_same else g.constant(margin)
        places = g.Add(g.count_to(g.Add(size, reach)), g.Sub(before, reach))
        is_hit = g.LogicalAnd(g.Equal(g.FloorMod(places, stride), 0), g.GreaterEqual(places, 0))
        sources = g.Select(is_hit, g.Minimum(g.FloorDiv(places, stride), count), count)
        y = take(
            g, padded(g, y, i + 1, g.constant(0), g.constant(1), g.zero(y.dtype)), sources, i + 1
        )
    mirrored = moved(g, reverse(g, weights, g.constant(list(range(len(sizes))))), -1, -2)
    return moved(g, g.Convolution(y, mirrored, dilations=dilations), -1, channel_axis(layout))


def _pool(reduce: str, g: Draft, x: Tensor, *, ksize: Sequence[int], **attrs: Any) -> Tensor:
    window = _spatial(ksize, attrs["data_format"])
    return _slide(g, "Pool", x, window=window, reduce=reduce, **attrs)


rule("MaxPool MaxPool3D", takes=_SLIDING)(functools.partial(_pool, "max"))
rule("AvgPool AvgPool3D", takes=_SLIDING)(functools.partial(_pool, "mean"))


@rule("MaxPoolV2", takes="padding data_format")
def _pool_by_inputs(g: Draft, x: Tensor, window: Tensor, steps: Tensor, **attrs: Any) -> Tensor:
    ksize, strides = (evaluate(t, "the window or a stride").tolist() for t in (window, steps))
    return _pool("max", g, x, ksize=ksize, strides=strides, **attrs)


@rule("SpaceToBatchND")
def _space_to_batch(g: Draft, x: Tensor, block: Tensor, paddings: Tensor) -> Tensor:
    """It turns a dilated convolution into a plain one."""
    steps = evaluate(block, "the block's shape").tolist()
    end = len(steps) + 1
    first, last = (
        g.BroadcastTo(g.zero(paddings.dtype), [count, 2]) for count in (1, x.known_rank() - end)
    )
    x = pad(g, x, g.Concat([first, paddings, last], axis=0))
    batch, *dims = g.dims(x)
    sizes = [g.FloorDiv(dim, step) for dim, step in zip(dims, steps, strict=False)]
    cut = g.Reshape(x, [batch, *_interleaved(sizes, steps), *dims[len(steps) :]])
    perm = [
        *range(2, 2 * end, 2),
        0,
        *range(1, 2 * end - 1, 2),
        *range(2 * end - 1, cut.known_rank()),
    ]
    count = g.Mul(batch, math.prod(steps))
    return g.Reshape(g.Transpose(cut, perm=perm), [count, *sizes, *dims[len(steps) :]])


@rule("BatchToSpaceND")
def _batch_to_space(g: Draft, x: Tensor, block: Tensor, crops: Tensor) -> Tensor:
    steps = evaluate(block, "the block's shape").tolist()
    n, (count, *dims) = len(steps), g.dims(x)
    batch = g.FloorDiv(count, math.prod(steps))
    cut = g.Reshape(x, [*steps, batch, *dims])
    perm = [
        n,
        *_interleaved(range(n + 1, 2 * n + 1), range(n)),
        *range(2 * n + 1, cut.known_rank()),
    ]
    sizes = [g.Mul(dim, step) for dim, step in zip(dims, steps, strict=False)]
    whole = g.Reshape(g.Transpose(cut, perm=perm), [batch, *sizes, *dims[n:]])
    crops = flat(g, g.Cast(crops, dtype="int64"))
    starts, ends = ([take(g, crops, 2 * axis + side) for axis in range(n)] for side in (0, 1))
    kept = [g.Sub(size, g.Add(*pair)) for size, *pair in zip(sizes, starts, ends, strict=True)]
    g.require(g.GreaterEqual(g.vector([*ends, *kept]), 0), "a crop is negative or too large")
    return g.Slice(whole, [0, *starts, *[0] * len(dims[n:])], [batch, *kept, *dims[n:]])
