"""Inputs of the operators for graph networks."""

import numpy as np

from .. import batched_csr
from ..tensor import FLOATS, REAL, Tensor
from .draw import Draw, generates, sorted_by_row


def _pattern(draw: Draw, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    indices = sorted_by_row(draw.positions([rows, columns]))
    return draw.index(batched_csr.pointers(indices[:, 0], rows)), draw.index(indices[:, 1])


@generates("EdgesToCSR", REAL)
def edge_list(draw: Draw) -> list[Tensor | None]:
    rows = draw.size(5)
    is_square = draw.flag("self_loops") or draw.chance()
    shape = [rows, rows if is_square else draw.size(5)]
    edges = draw.positions(shape).T[:: -1 if draw.flag("transpose") else 1]
    weights = draw.values(edges.shape[1]) if draw.chance(0.7) else None
    return [draw.index(edges), draw.index(rows if is_square and draw.chance() else shape), weights]


@generates("SpMM", FLOATS)
def aggregation(draw: Draw) -> list[Tensor]:
    draw.attr("reduce", ["sum", "mean", "max", "min"], default="sum")
    shape, heads = [draw.size(), draw.size()], draw.shape(0, 1, largest=3)
    indptr, indices = _pattern(draw, *shape)
    values = draw.values(indices.shape[0], *heads)
    dense = draw.values(shape[1], *heads, *draw.shape(1 - len(heads), 2, largest=3))
    # TensorFlow's maxima lose NaN.
    finite = [np.nan_to_num(x.array, posinf=1, neginf=-1) for x in (values, dense)]
    values, dense = (Tensor.of(draw.dtype, x) for x in finite)
    return [indptr, indices, values, draw.index(shape), dense]


@generates("EdgeSum", FLOATS)
def edge_sum(draw: Draw) -> list[Tensor]:
    rows, columns, heads = draw.size(), draw.size(), draw.shape(0, 1)
    return [*_pattern(draw, rows, columns), draw.values(rows, *heads), draw.values(columns, *heads)]


@generates("EdgeSoftmax", FLOATS)
def edge_softmax(draw: Draw) -> list[Tensor]:
    indptr, indices = _pattern(draw, draw.size(), draw.size())
    return [indptr, draw.values(indices.shape[0], *draw.shape(0, 1))]
