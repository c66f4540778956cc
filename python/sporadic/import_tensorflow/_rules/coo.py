"""Operators on the three parts of a SparseTensor."""

import functools
from typing import Any

import numpy as np

from .._draft import Draft
from .._nodes import Tensor, Unsupported
from .reductions import reduced_axes
from .table import as_coo, flat, formulas, rule, same, take, text_of

_COUNTING = "binary_output minlength maxlength"

same("SparseAdd SparseAddGrad SparseTensorDenseAdd SparseSparseMaximum SparseSparseMinimum")
same("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul")
same("SparseFillEmptyRowsGrad SparseReorder SparseReshape")
same("SparseSlice SparseSliceGrad")
same("SparseConcat", takes="concat_dim")
same("SparseSplit", takes="num_split")
same("SparseCountSparseOutput", takes=_COUNTING)
same("SparseToDense", "SparseToDenseV2", takes="validate_indices")
same(
    "SparseTensorDenseMatMul",
    "SparseTensorDenseMatmul",
    adjoint_a="adjoint_st",
    adjoint_b="adjoint_dt",
)
same("DenseToDenseSetOperation DenseToSparseSetOperation", takes="set_operation validate_indices")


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
    axis = reduced_axes(g, axes, g.size(shape, "int32"))
    return g.apply(op, indices, values, shape, keep_dims=keep_dims, **axis)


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
    dims = g.count_to(g.size(shape))
    reduced = take(g, dims, _wrapped(g, flat(g, axes), g.size(shape)))
    stays = g.ReduceAll(g.NotEqual(g.ExpandDims(dims, axis=1), reduced), axis=[1])
    indices, shape = g.Select(stays, indices, 0), g.Select(stays, shape, 1)
    indices, values = g.apply("SparseReorder", indices, values, shape)
    places = g.count_to(g.size(values))
    moved = g.ReduceAny(g.NotEqual(indices, take(g, indices, g.ReLU(g.Sub(places, 1)))), axis=[1])
    firsts = flat(g, g.NonZero(g.LogicalOr(moved, g.Equal(places, 0))))
    values = g.apply(op, values, g.CumSum(g.Cast(moved, dtype="int64")), g.size(firsts))[0]
    kept = dims if keep_dims else flat(g, g.NonZero(stays))
    return [take(g, take(g, indices, firsts), kept, axis=1), values, take(g, shape, kept)]


def _wrapped(g: Draft, axes: Tensor, rank: Tensor) -> Tensor:
    axes = g.Cast(axes, dtype="int64")
    return g.Select(g.Less(axes, 0), g.Add(axes, rank), axes)


formulas(
    SparseReduceSumSparse=functools.partial(_reduce_to_coo, "UnsortedSegmentSum"),
    SparseReduceMaxSparse=functools.partial(_reduce_to_coo, "UnsortedSegmentMax"),
)


@rule("DenseCountSparseOutput", takes=_COUNTING)
def _count_dense(g: Draft, x: Tensor, weights: Tensor, **attrs: Any) -> list[Tensor]:
    return g.apply("SparseCountSparseOutput", *as_coo(g, x), flat(g, weights), **attrs)


@rule("RaggedCountSparseOutput", takes=_COUNTING)
def _count_ragged(
    g: Draft, splits: Tensor, x: Tensor, weights: Tensor, **attrs: Any
) -> list[Tensor]:
    coo = g.apply("RaggedTensorToSparse", [splits], x)
    return g.apply("SparseCountSparseOutput", *coo, weights, **attrs)


@rule("SparseFillEmptyRows")
def _fill_empty_rows(
    g: Draft, indices: Tensor, values: Tensor, shape: Tensor, default: Tensor
) -> list[Tensor]:
    """TensorFlow fills rows of width 0 too, as when no example of a batch has a feature."""
    least = g.Minimum(g.count_to(g.size(shape)), 1)
    return g.apply("SparseFillEmptyRows", indices, values, g.Maximum(shape, least), default)


@rule("SparseSoftmax")
def _softmax(g: Draft, indices: Tensor, values: Tensor, shape: Tensor) -> Tensor:
    """TensorFlow returns the results in sorted order, whatever that of the indices."""
    known = indices.value
    if known is None or np.any(np.lexsort(known.T[::-1]) != np.arange(len(known))):
        indices, values = g.apply("SparseReorder", indices, values, shape)
    return g.SparseSoftmax(indices, values, shape)


@rule("SparseCross", ignores="hashed_output internal_type")  # TensorFlow obeys out_type alone.
def cross(
    g: Draft, *columns: list[Tensor], out_type: str, num_buckets: int = 0, hash_key: int = 0
) -> list[Tensor]:
    hashing = {
        "hashed_output": out_type == "int64",
        "num_buckets": num_buckets,
        "hash_key": hash_key,
    }
    return g.apply("SparseCross", *columns, out_type=out_type, **hashing)


@rule("SparseCrossV2")
def _cross_text(
    g: Draft,
    indices: list[Tensor],
    values: list[Tensor],
    shapes: list[Tensor],
    dense: list[Tensor],
    separator: Tensor,
) -> list[Tensor]:
    if text_of(separator, "the separator") != "_X_":
        raise Unsupported('the separator is not "_X_"')
    return cross(g, indices, values, shapes, dense, out_type="string")
