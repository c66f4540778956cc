"""Updates of some slices of a tensor."""

import functools
import math

from sporadic.importing.checks import are_equal
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import as_indices, flat, head, tail, take, with_last_dim_if
from sporadic.importing.nodes import Tensor

from .moves import MASKS
from .table import formulas, rule

_LOSERS = {"max": -math.inf, "min": math.inf}


def _scattered_places(g: Draft, indices: Tensor, updates: Tensor, shape: Tensor) -> Tensor:
    """`indices`, checked, with the coordinates of a place along the last dim."""
    with g.unless(g.ReduceAll(g.Greater(shape, 0))):
        g.require(g.Equal(g.size(indices), 0), "an empty result has no place for an update")
    with g.unless(g.NotEqual(g.rank(indices), 1)):
        message = "the indices must have rank 2 or more, unless the result has no rows"
        g.require(g.Equal(take(g, shape, 0), 0), message)
    indices = with_last_dim_if(g, indices, rank=1)
    depth = g.dim(indices, -1)
    g.require(g.Greater(depth, 0), "an index must have a coordinate")
    dims = [head(g, g.shape(indices), -1), tail(g, shape, depth)]
    message = "the updates must be a slice of the result for each index"
    g.require(are_equal(g, g.shape(updates), g.Concat(dims, axis=0)), message)
    return indices


def _update(reduce: str, g: Draft, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    indices = _scattered_places(g, as_indices(g, indices), updates, g.shape(x))
    if x.is_float and reduce in _LOSERS:  # A NaN replaces nothing.
        updates = g.Select(g.IsNan(updates), _LOSERS[reduce], updates)
    return g.ScatterNd(x, indices, updates, reduce=reduce)


formulas(
    ScatterNd=lambda g, indices, updates, shape: _update(
        "sum", g, g.BroadcastTo(g.zero(updates.dtype), shape), indices, updates
    ),
    TensorScatterAdd=functools.partial(_update, "sum"),
    TensorScatterMax=functools.partial(_update, "max"),
    TensorScatterMin=functools.partial(_update, "min"),
    TensorScatterSub=lambda g, x, indices, updates: _update(
        "sum", g, x, indices, g.Sub(0, updates)
    ),
    TensorScatterUpdate=functools.partial(_update, "replace"),
)


@rule("TensorStridedSliceUpdate", takes=MASKS)
def _update_slice(g: Draft, x: Tensor, *inputs: Tensor, **masks: int) -> Tensor:
    *bounds, value = inputs
    places = g.StridedSlice(g.Reshape(g.count_to(g.size(x)), g.shape(x)), *bounds, **masks)
    updates = g.BroadcastTo(value, g.shape(places))
    return g.Reshape(g.ScatterNd(flat(g, x), g.ExpandDims(places, axis=-1), updates), g.shape(x))
