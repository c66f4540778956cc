"""Operators on the three parts of a SparseTensor."""

import functools
from typing import Any

import numpy as np

from sporadic.importing.checks import have_one_shape, require_equal, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import as_coo, flat, take, wrapped
from sporadic.importing.nodes import Tensor

from .reductions import reduced_axes
from .safe_lookup import is_in_safe_lookup
from .table import formulas, rule, same

_COUNTING = "binary_output minlength maxlength"

same("SparseAddGrad SparseTensorDenseAdd SparseSparseMaximum SparseSparseMinimum")
same("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul")
same("SparseFillEmptyRowsGrad SparseReorder SparseReshape")
same("SparseSlice SparseSliceGrad")
same("SparseConcat", takes="concat_dim")
same("SparseCountSparseOutput", takes=_COUNTING)
same(
    "SparseTensorDenseMatMul",
    "SparseTensorDenseMatmul",
    adjoint_a="adjoint_st",
    adjoint_b="adjoint_dt",
)

formulas(SparseAdd=lambda g, *inputs: g.apply("SparseAdd", *inputs, drop_nan=True))


def _require_countable(g: Draft, shape: Tensor) -> None:
    size = g.ReduceProd(g.Cast(shape, dtype="float64"), keep_dims=False)
    g.require(g.Less(size, 2.0**63), "the product of the dims is beyond int64")


@rule("SparseToDense", takes="validate_indices")
def _densify(g: Draft, indices: Tensor, shape: Tensor, *values: Tensor, **attrs: bool) -> Tensor:
    if shape.shape != (0,) or indices.rank != 2:
        return g.SparseToDenseV2(indices, shape, *values, **attrs)
    # The operator needs a dim, which a scalar lacks.
    zeros = g.BroadcastTo(g.zero(indices.dtype), [g.dim(indices, 0), 1])
    indices, shape = g.Concat([indices, zeros], axis=1), g.constant([1], shape.dtype)
    return g.Reshape(g.SparseToDenseV2(indices, shape, *values, **attrs), [])


@rule("SparseSplit")
def _split(g: Draft, axis: Tensor, *coo: Tensor, num_split: int) -> list[Tensor]:
    require_rank(g, axis, "the axis", 0)
    _require_countable(g, coo[-1])
    return g.apply("SparseSplit", axis, *coo, num_split=num_split)


def _nan_rule(op: str) -> dict[str, bool]:
    return {"spread_nan": False} if op.endswith("Max") else {}


def _reduce(
    op: str,
    g: Draft,
    indices: Tensor,
    values: Tensor,
    shape: Tensor,
    axes: Tensor,
    *,
    keep_dims: bool,
) -> list[Tensor]:
    _require_countable(g, shape)
    axis = reduced_axes(g, axes, g.size(shape, "int32"))
    if axis:  # TensorFlow takes an axis twice here.
        rank = shape.size or 0
        axis = {"axis": sorted({a + rank if -rank <= a < 0 else a for a in axis["axis"]})}
    return g.apply(op, indices, values, shape, keep_dims=keep_dims, **axis, **_nan_rule(op))


formulas(**{op: functools.partial(_reduce, op) for op in ("SparseReduceSum", "SparseReduceMax")})


def _reduce_to_coo(
    op: str,
    g: Draft,
    indices: Tensor,
    values: Tensor,
    shape: Tensor,
    axes: Tensor,
    *,
    keep_dims: bool,
) -> list[Tensor]:
    """Entries are sorted by the coordinates that stay, and each run of equal ones is a segment."""
    require_rank(g, axes, "the axes", 0, 1)
    require_rank(g, indices, "the indices", 2)
    require_equal(
        g, g.dim(indices, 1), g.size(shape), "an index must have a coordinate for each dim"
    )
    g.require(g.GreaterEqual(shape, 0), "a dim is negative")
    _require_countable(g, shape)
    if op == "SegmentMax" and values.is_float:  # What a NaN does depends on the order.
        indices, values = g.apply("SparseReorder", indices, values, shape)
    dims = g.count_to(g.size(shape))
    reduced = take(g, dims, wrapped(g, flat(g, g.Cast(axes, dtype="int64")), g.size(shape)))
    stays = g.ReduceAll(g.NotEqual(g.ExpandDims(dims, axis=1), reduced), axis=[1])
    indices, shape = g.Select(stays, indices, 0), g.Select(stays, shape, 1)
    indices, values = g.apply("SparseReorder", indices, values, shape)
    places = g.count_to(g.size(values))
    moved = g.ReduceAny(g.NotEqual(indices, take(g, indices, g.ReLU(g.Sub(places, 1)))), axis=[1])
    firsts = flat(g, g.NonZero(g.LogicalOr(moved, g.Equal(places, 0))))
    values = g.apply(op, values, g.CumSum(g.Cast(moved, dtype="int64")), **_nan_rule(op))[0]
    kept = dims if keep_dims else flat(g, g.NonZero(stays))
    return [take(g, take(g, indices, firsts), kept, axis=1), values, take(g, shape, kept)]


formulas(
    SparseReduceSumSparse=functools.partial(_reduce_to_coo, "SegmentSum"),
    SparseReduceMaxSparse=functools.partial(_reduce_to_coo, "SegmentMax"),
)


def _flat_weights(g: Draft, x: Tensor, weights: Tensor) -> Tensor:
    with g.unless(g.Equal(g.size(weights), 0)):
        g.require(
            have_one_shape(g, x, weights), "the weights must be shaped like the values, or empty"
        )
    return flat(g, weights)


@rule("DenseCountSparseOutput", takes=_COUNTING)
def _count_dense(g: Draft, x: Tensor, weights: Tensor, **attrs: Any) -> list[Tensor]:
    require_rank(g, x, "the values", 1, 2)
    return g.apply("SparseCountSparseOutput", *as_coo(g, x), _flat_weights(g, x, weights), **attrs)


@rule("RaggedCountSparseOutput", takes=_COUNTING)
def _count_ragged(
    g: Draft, splits: Tensor, x: Tensor, weights: Tensor, **attrs: Any
) -> list[Tensor]:
    coo = g.apply("RaggedTensorToSparse", [flat(g, splits)], flat(g, x))
    return g.apply("SparseCountSparseOutput", *coo, _flat_weights(g, x, weights), **attrs)


@rule("SparseFillEmptyRows")
def _fill_empty_rows(
    g: Draft, indices: Tensor, values: Tensor, shape: Tensor, default: Tensor
) -> list[Tensor]:
    """TensorFlow fills rows of width 0 too, as when no example of a batch has a feature."""
    if not is_in_safe_lookup(indices):
        g.require(g.GreaterEqual(take(g, shape, 0), 0), "the number of rows is negative")
    least = g.Minimum(g.count_to(g.size(shape)), 1)
    return g.apply("SparseFillEmptyRows", indices, values, g.Maximum(shape, least), default)


@rule("SparseSoftmax")
def _softmax(g: Draft, indices: Tensor, values: Tensor, shape: Tensor) -> Tensor:
    """TensorFlow returns the results in sorted order, whatever that of the indices."""
    _require_countable(g, shape)
    known = indices.value
    if known is None or np.any(np.lexsort(known.T[::-1]) != np.arange(len(known))):
        indices, values = g.apply("SparseReorder", indices, values, shape)
    return g.SparseSoftmax(indices, values, shape)
