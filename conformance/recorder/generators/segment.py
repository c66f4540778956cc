"""Inputs of the segment reductions."""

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
