"""Inputs of the embedding lookups and the sampled products."""

import numpy as np

from .. import batched_csr
from ..tensor import FLOATS, Tensor
from .draw import Draw, generates, int64, sorted_by_row


def _bags(draw: Draw, count: int) -> list[Tensor]:
    """A table, and `count` ids with their weights."""
    draw.attr("combiner", ["sum", "mean", "sqrtn"], default="sum")
    rows = draw.between(min(count, 1), 5)
    # Halves add up exactly, so whether their sum is 0 does not depend on its order.
    weights = draw.random.integers(-2, 5, draw.pick([count, count, 0])) / 2
    params = draw.values(rows, *draw.shape(0, 2, largest=3))
    return [params, draw.index(draw.ids(count, rows)), Tensor.of(draw.dtype, weights)]


@generates("EmbeddingBag", FLOATS)
def ragged_bags(draw: Draw) -> list[Tensor]:
    splits = np.cumsum([0] + [draw.between(0, 3) for _ in range(draw.size())])
    params, ids, weights = _bags(draw, int(splits[-1]))
    return [params, ids, draw.index(splits), weights]


@generates("SparseEmbeddingBag", FLOATS)
def coo_bags(draw: Draw) -> list[Tensor]:
    shape = draw.shape(2, 3, largest=3)
    indices = draw.positions(shape)
    params, ids, weights = _bags(draw, len(indices))
    return [params, int64(indices), ids, int64(shape), weights]


@generates("QuantizedRows", ["uint8"])
def quantized_rows(draw: Draw) -> list[Tensor]:
    bits, width = draw.attr("bits", [4, 8, 16]), draw.attr("width", range(1, 8))
    rows, has_first = draw.between(1, 5), draw.chance(0.3)
    if has_first:
        draw.attr("first_id", range(rows))
    numbers = draw.random.integers(-64, 65, (rows, width if bits == 16 else 2)) / 16
    table = numbers.astype("<f2" if bits == 16 else "<f4").view(np.uint8)
    if bits != 16:
        codes = draw.random.integers(256, size=(rows, -(-width * bits // 8)), dtype=np.uint8)
        table = np.hstack([codes, table])
    shape = draw.shape(1, 1) if has_first else draw.shape(0, 2)
    ids = draw.random.integers(-2 * draw.flag("skips_negative"), rows, shape)
    return [Tensor.of("uint8", table), draw.index(ids)]


@generates("SDDMM SparseSDDMM", FLOATS)
def sampled_product(draw: Draw) -> list[Tensor]:
    rows, columns, inner = draw.size(), draw.size(), draw.size(5)
    indices = draw.positions([rows, columns])
    pattern = [indices]
    if draw.op == "SDDMM":
        indices = sorted_by_row(indices)
        pattern = [batched_csr.pointers(indices[:, 0], rows), indices[:, 1]]
    row = [*draw.shape(0, 1, largest=3), inner]
    return [*map(draw.index, pattern), draw.values(rows, *row), draw.values(columns, *row)]
