"""Inputs of the composites."""

import numpy as np

from ..tensor import FLOATS, Tensor
from .draw import Draw, generates, int64


@generates("LayerNorm", FLOATS)
def layer_norm(draw: Draw) -> list[Tensor | None]:
    shape = draw.shape(1, 3)
    if draw.chance():
        draw.axes(range(len(shape)), len(shape))
    draw.attr("epsilon", [1e-5, 1e-3, 0.5], default=1e-5)
    factors = [draw.values(*draw.broadcasting_to(shape)) for _ in ("scale", "bias")]
    return [draw.values(*shape), *(factor if draw.chance(0.7) else None for factor in factors)]


@generates("SafeEmbeddingLookup", FLOATS)
def safe_lookup(draw: Draw) -> list[Tensor | None]:
    shape, rows = [draw.between(1, 4), draw.between(1, 4)], draw.between(1, 5)
    draw.attr("combiner", ["sum", "mean", "sqrtn"], default="mean")
    if draw.chance(0.4):
        draw.attrs["default_id"] = draw.between(0, rows - 1)
    # TensorFlow needs them sorted by row.
    indices = draw.positions(shape, canonical=True)
    ids = draw.index(draw.random.integers(-2, rows, len(indices)))
    weights = Tensor.of(draw.dtype, draw.random.integers(-2, 5, len(indices)) / 2)
    params = Tensor.of(
        draw.dtype, np.nan_to_num(draw.values(rows, draw.size()).array, posinf=1, neginf=-1)
    )
    return [params, int64(indices), ids, int64(shape), weights if draw.chance() else None]
