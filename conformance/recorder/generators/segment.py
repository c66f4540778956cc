"""Inputs of the segment and sparse reductions."""

import math

import numpy as np

from ..tensor import FLOATS, REAL, Tensor
from .draw import Draw, generates


@generates("SparseSegmentSum", REAL)
@generates("SparseSegmentMean", FLOATS)
@generates("SparseSegmentSqrtN", FLOATS)
def reduction(draw: Draw) -> list[Tensor]:
    rows = draw.size()
    count = draw.size(8) if rows else 0
    segments = np.sort(draw.ids(count, draw.between(1, 5)))
    data = draw.values(rows, *draw.shape(0, 2, largest=3))
    return [data, draw.index(draw.ids(count, rows)), draw.index(segments)]


@generates("SparseSegmentSumWithNumSegments", REAL)
@generates("SparseSegmentMeanWithNumSegments", FLOATS)
@generates("SparseSegmentSqrtNWithNumSegments", FLOATS)
def reduction_with_count(draw: Draw) -> list[Tensor]:
    inputs = [value for value in reduction(draw) if isinstance(value, Tensor)]
    count = inputs[2].array.max(initial=-1) + 1 + draw.between(0, 2)
    return [*inputs, draw.index(count if draw.chance() else [count])]


@generates("SparseSegmentSumGrad", FLOATS)
@generates("SparseSegmentMeanGrad", FLOATS)
@generates("SparseSegmentSqrtNGrad", FLOATS)
def gradient(draw: Draw) -> list[Tensor]:
    segments, rows = draw.size(), draw.size(5)
    count = draw.size(8) if segments and rows else 0
    ids = draw.ids(count, segments)
    return [
        draw.values(segments, *draw.shape(0, 2, largest=3)),
        draw.index(draw.ids(count, rows)),
        draw.index(np.sort(ids) if draw.chance() else ids),
        draw.index(rows),
    ]


@generates("SegmentMean", FLOATS)
@generates("SegmentSum SegmentMax SegmentMin", REAL)
def sorted_segments(draw: Draw) -> list[Tensor]:
    count = draw.size(8)
    segments = np.sort(draw.ids(count, draw.between(1, 5)))
    return [draw.values(count, *draw.shape(0, 2, largest=2)), draw.index(segments)]


@generates("UnsortedSegmentMean", FLOATS)
@generates("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin", REAL)
def unsorted_segments(draw: Draw) -> list[Tensor]:
    shape, count = draw.shape(0 if draw.chance(0.2) else 1, 2), draw.size()
    segments = draw.ids(math.prod(shape), count + 1).reshape(shape) - 1
    data = draw.values(*shape, *draw.shape(0, 2, largest=2))
    return [data, draw.index(segments), draw.index(count)]


@generates("SegmentSoftmax", FLOATS)
def segment_softmax(draw: Draw) -> list[Tensor]:
    segments = draw.size()
    count = draw.size(8) if segments else 0
    logits = draw.values(count, *draw.shape(0, 2, largest=2))
    return [logits, draw.index(draw.ids(count, segments)), draw.index(segments)]


@generates("SparseReduceSum SparseReduceMax", REAL)
def sparse_reduction(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3)
    draw.axes(range(len(shape)), len(shape))
    draw.flag("keep_dims")
    return draw.coo(shape)
