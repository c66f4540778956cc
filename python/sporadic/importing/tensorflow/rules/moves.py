"""Shapes, and operators that only move elements."""

from sporadic.importing.checks import are_equal, as_scalar, as_vector, have_one_shape, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import (
    as_indices,
    axes_of,
    axis_of,
    count_of_ids,
    filled,
    flat,
    head,
    is_index,
    moved,
    padded,
    split,
    take,
    with_trailing_ones,
)
from sporadic.importing.nodes import Tensor, Unsupported

from ..tensor_list import TensorList
from ..values import Opaque
from .subnormals import flushed
from .table import formulas, rule, same

MASKS = "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"

same("BroadcastTo Tile Slice")
same("StridedSlice", takes=MASKS)
same("Pack", "Stack", takes="axis")
same("XlaSplitND", takes="num_splits paddings")
same("XlaConcatND", takes="num_concats paddings")

formulas(
    Concat=lambda g, axis, parts: g.Concat(parts, axis=axis_of(axis)),
    ConcatV2=lambda g, parts, axis: g.Concat(parts, axis=axis_of(axis)),
    ExpandDims=lambda g, x, axis: g.ExpandDims(x, axis=axis_of(axis)),
    OnesLike=lambda g, x: filled(g, x, 1),
    Rank=lambda g, x: g.rank(x, "int32"),
    Reshape=lambda g, x, shape: g.Reshape(x, as_vector(g, shape, "the shape")),
    ShapeN=lambda g, tensors, *, out_type: [g.shape(x, out_type) for x in tensors],
    Size=lambda g, x, *, out_type: g.size(x, out_type),
    Squeeze=lambda g, x, *, squeeze_dims: (
        g.Squeeze(x, axis=squeeze_dims) if squeeze_dims else g.Squeeze(x)
    ),
    ZerosLike=lambda g, x: g.BroadcastTo(g.zero(x.dtype), g.shape(x)),
)


@rule("Shape")
def _shape(g: Draft, x: Tensor, *, out_type: str) -> Tensor:
    if x.made_by(Opaque.LIST) and x.rank != 0:  # The rows of a ragged or sparse tensor.
        inner = [dim or 0 for dim in x.shape or ()][1:]
        return g.Cast(g.vector([TensorList.of(x).length, *inner]), dtype=out_type)
    return g.shape(x, out_type)


@rule("Fill")
def _fill(g: Draft, shape: Tensor, value: Tensor) -> Tensor:
    shape = as_vector(g, shape, "the shape")
    return g.BroadcastTo(as_scalar(g, value, "the value"), shape)


@rule("Where")
def _where(g: Draft, x: Tensor) -> Tensor:
    require_rank(g, x, "the condition", 1, 8)
    return g.NonZero(flushed(g, x))


@rule("Range")
def _range(g: Draft, start: Tensor, limit: Tensor, step: Tensor) -> Tensor:
    start, limit, step = (
        flushed(g, as_scalar(g, x, "start, limit and delta")) for x in (start, limit, step)
    )
    return g.Range(start, limit, step)


@rule("BroadcastArgs")
def _broadcast_shapes(g: Draft, first: Tensor, second: Tensor) -> Tensor:
    rank = g.Maximum(g.size(first), g.size(second))
    one = g.constant(1, first.dtype)
    x, y = (
        g.Concat([g.BroadcastTo(one, [g.Sub(rank, g.size(shape))]), shape], axis=0)
        for shape in (first, second)
    )
    shape = g.Select(g.Equal(x, 1), y, x)
    g.require(g.LogicalOr(g.Equal(y, 1), g.Equal(y, shape)), "the shapes do not broadcast")
    return shape


@rule("Transpose")
def _transpose(g: Draft, x: Tensor, perm: Tensor) -> Tensor:
    """Simplification recognises a swap of two axes only if they count from the front."""
    axes = axes_of(perm)
    return g.Transpose(x, perm=[axis + len(axes) if axis < 0 else axis for axis in axes])


@rule("GatherV2")
def _gather(g: Draft, x: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Tensor:
    return g.Gather(x, as_indices(g, indices), axis=axis_of(axis), batch_dims=batch_dims)


@rule("Gather", ignores="validate_indices")
def _gather_rows(g: Draft, x: Tensor, indices: Tensor) -> Tensor:
    return take(g, x, indices)


@rule("GatherNd")
def gather_nd(g: Draft, x: Tensor, indices: Tensor) -> Tensor:
    depth = indices.shape[-1] if indices.shape else None
    if x.shape is None or not depth or not all(x.shape[depth:]):  # A slice may be empty.
        count = g.ReduceProd(head(g, g.shape(indices), -1), keep_dims=False)
        with g.unless(g.Greater(g.size(x), 0)):
            g.require(g.Equal(count, 0), "an empty tensor has nothing to gather")
    return g.GatherNd(x, as_indices(g, indices))


@rule("ReverseV2")
def reverse(g: Draft, x: Tensor, axes: Tensor) -> Tensor:
    given = axes_of(axes)
    reversed_axes = {axis + x.known_rank() if axis < 0 else axis for axis in given}
    if len(reversed_axes) < len(given):
        raise Unsupported("it names an axis twice")
    if not reversed_axes:
        return x
    steps = [-1 if axis in reversed_axes else 1 for axis in range(max(reversed_axes) + 1)]
    unused, whole = [0] * len(steps), (1 << len(steps)) - 1
    return g.StridedSlice(x, unused, unused, steps, begin_mask=whole, end_mask=whole)


@rule("ReverseSequence")
def _reverse_sequences(
    g: Draft, x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int
) -> Tensor:
    require_rank(g, lengths, "the lengths", 1)
    lengths = g.ExpandDims(g.Cast(lengths, dtype="int64"), axis=1)
    fits = g.LogicalAnd(g.GreaterEqual(lengths, 0), g.LessEqual(lengths, g.dim(x, seq_dim)))
    g.require(fits, f"each length must be from 0 to dim {seq_dim}")
    steps = g.count_to(g.dim(x, seq_dim))
    sources = g.Select(g.Less(steps, lengths), g.Sub(g.Sub(lengths, 1), steps), steps)
    axis = seq_dim + (seq_dim < batch_dim)
    rows = g.Gather(moved(g, x, batch_dim, 0), sources, axis=axis, batch_dims=1)
    return moved(g, rows, 0, batch_dim)


@rule("Roll")
def _roll(g: Draft, x: Tensor, shifts: Tensor, axes: Tensor) -> Tensor:
    g.require(have_one_shape(g, shifts, axes), "there must be a shift for each axis")
    shifts = flat(g, g.Cast(shifts, dtype="int64"))
    for i, axis in enumerate(axes_of(axes)):
        sources = g.Sub(g.count_to(g.dim(x, axis)), take(g, shifts, i))
        x = take(g, x, g.FloorMod(sources, g.Maximum(g.dim(x, axis), 1)), axis)
    return x


@rule("InvertPermutation")
def _invert(g: Draft, x: Tensor) -> Tensor:
    require_rank(g, x, "the permutation", 1)
    places = g.count_to(g.size(x, x.dtype))
    inverse = g.SparseToDenseV2(x, g.shape(x, x.dtype), places, -1, validate_indices=False)
    g.require(g.GreaterEqual(inverse, 0), "the permutation repeats a number")
    return inverse


@rule("UnravelIndex")
def _unravel(g: Draft, places: Tensor, shape: Tensor) -> Tensor:
    require_rank(g, places, "the indices", 0, 1)
    g.require(g.Greater(shape, 0), "each dim must be positive")
    g.require(is_index(g, places, g.ReduceProd(shape)), "the indices must be inside the shape")
    axes = g.count_to(g.size(shape))
    strides = g.ReduceProd(g.Select(g.Less(g.ExpandDims(axes, axis=1), axes), shape, 1), axis=[1])
    if places.known_rank():
        strides, shape = g.ExpandDims(strides, axis=1), g.ExpandDims(shape, axis=1)
    return g.FloorMod(g.FloorDiv(places, strides), shape)


@rule("Unpack")
def _unpack(g: Draft, x: Tensor, *, num: int, axis: int) -> list[Tensor]:
    g.require(g.Equal(g.dim(x, axis), num), f"dim {axis} must be {num}")
    return [take(g, x, i, axis) for i in range(num)]


@rule("Split")
def _split(g: Draft, axis: Tensor, x: Tensor, *, num_split: int) -> list[Tensor]:
    size = g.FloorDiv(g.dim(x, axis_of(axis)), num_split)
    return split(g, x, axis_of(axis), [size] * num_split)


@rule("SplitV")
def _split_by_sizes(
    g: Draft, x: Tensor, sizes: Tensor, axis: Tensor, *, num_split: int
) -> list[Tensor]:
    sizes = g.Cast(sizes, dtype="int64")
    rest = g.Sub(g.dim(x, axis_of(axis)), g.ReduceSum(g.ReLU(sizes)))
    g.require(
        are_equal(g, g.shape(sizes), g.vector([num_split])), f"there must be {num_split} sizes"
    )
    lacking = g.ReduceSum(g.Cast(g.Less(sizes, 0), dtype="int64"))
    is_valid = g.LogicalAnd(g.GreaterEqual(sizes, -1), g.LessEqual(lacking, 1))
    g.require(is_valid, "one size may be -1, and no other may be negative")
    with g.unless(g.Equal(lacking, 0)):
        g.require(g.GreaterEqual(rest, 0), f"the pieces must add up to dim {axis_of(axis)}")
    given = [take(g, sizes, i) for i in range(num_split)]
    return split(g, x, axis_of(axis), [g.Select(g.Equal(size, -1), rest, size) for size in given])


def _margins(g: Draft, x: Tensor, paddings: Tensor) -> list[list[Tensor]]:
    """What goes before and after each dim."""
    is_pair_for_each = are_equal(g, g.shape(paddings), g.vector([x.known_rank(), 2]))
    g.require(is_pair_for_each, "the paddings must be a pair for each dim")
    widths = flat(g, g.Cast(paddings, dtype="int64"))
    return [[take(g, widths, 2 * axis + side) for side in (0, 1)] for axis in range(x.known_rank())]


@rule("Pad PadV2")
def pad(g: Draft, x: Tensor, paddings: Tensor, value: Tensor | None = None) -> Tensor:
    value = value or g.zero(x.dtype)
    require_rank(g, value, "the value to pad with", 0)
    for axis, (before, after) in enumerate(_margins(g, x, paddings)):
        x = padded(g, x, axis, before, after, value)
    return x


@rule("MirrorPad")
def _mirror(g: Draft, x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    gap = int(mode == "REFLECT")  # It does not repeat the element at the edge.
    for axis, (before, after) in enumerate(_margins(g, x, paddings)):
        if before == after == g.constant(0):
            continue
        size, widths = g.dim(x, axis), g.vector([before, after])
        fits = g.LogicalAnd(g.GreaterEqual(widths, 0), g.LessEqual(widths, g.Sub(size, gap)))
        g.require(fits, f"the paddings of dim {axis} are negative, or more than it can mirror")
        places = g.Range(g.Neg(before), g.Add(size, after), 1)
        places = g.Maximum(places, g.Sub(gap - 1, places))
        x = take(g, x, g.Minimum(places, g.Sub(g.Sub(g.Mul(size, 2), gap + 1), places)), axis)
    return x


@rule("OneHot")
def one_hot(g: Draft, ids: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int) -> Tensor:
    require_rank(g, on, "on_value", 0)
    require_rank(g, off, "off_value", 0)
    ids = as_indices(g, ids)
    classes = g.count_to(g.Cast(depth, dtype=ids.dtype))
    if axis != -1:
        classes = with_trailing_ones(g, classes, ids.known_rank() - axis)
    return g.Select(g.Equal(g.ExpandDims(ids, axis=axis), classes), on, off)


@rule("DynamicPartition")
def _partition(g: Draft, x: Tensor, parts: Tensor, *, num_partitions: int) -> list[Tensor]:
    first_dims = head(g, g.shape(x), g.rank(parts))
    message = "the shape of the data must start with that of the partitions"
    g.require(are_equal(g, first_dims, g.shape(parts)), message)
    if not parts.rank:
        x, parts = g.ExpandDims(x, axis=0), g.ExpandDims(parts, axis=0)
    in_range = is_index(g, parts, num_partitions)
    g.require(in_range, f"each partition must be in [0, {num_partitions})")
    return [g.GatherNd(x, g.NonZero(g.Equal(parts, i))) for i in range(num_partitions)]


@rule("DynamicStitch ParallelDynamicStitch")
def _stitch(g: Draft, places: list[Tensor], pieces: list[Tensor]) -> Tensor:
    """Each row of the result is gathered from the last that claims its place, or from zeros."""
    inner = g.dims(pieces[0])[places[0].known_rank() :]
    for place, piece in zip(places, pieces, strict=True):
        expected = g.Concat([g.shape(place), g.vector(inner)], axis=0) if inner else g.shape(place)
        message = (
            "each piece must have the shape of its indices, and then the same dims as the others"
        )
        g.require(are_equal(g, g.shape(piece), expected), message)
    rows = [
        g.Reshape(piece, [g.size(place), *inner]) if place.rank != 1 else piece
        for place, piece in zip(places, pieces, strict=True)
    ]
    claimed = g.Concat([flat(g, place) for place in places], axis=0)
    count = count_of_ids(g, claimed)
    claimants = g.Range(1, g.Add(g.size(claimed), 1), 1)
    sources = g.SparseToDenseV2(
        claimed, g.Stack([count], axis=0), claimants, g.constant(0), validate_indices=False
    )
    zeros = g.BroadcastTo(g.zero(pieces[0].dtype), [1, *inner])
    return take(g, g.Concat([zeros, *rows], axis=0), sources)
