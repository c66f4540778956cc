"""Ranking and searching. TensorFlow sorts by asking for the top of everything."""

import functools

from sporadic.importing.checks import require_equal, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import is_index, moved, take
from sporadic.importing.nodes import Tensor

from .subnormals import flushed
from .table import formulas, rule

# Their tails are zeros in TensorFlow, and so tie. Other scores are spared the flush.
_VANISHING = {"Exp", "Sigmoid", "Softmax"}


def _top(g: Draft, x: Tensor, k: Tensor, largest: bool = True) -> list[Tensor]:
    scores = flushed(g, x) if x.node.op in _VANISHING else x
    return g.apply("TopK", scores, g.Cast(k, dtype="int64"), largest=largest)


@rule("TopKV2", ignores="sorted")
def _top_k(g: Draft, x: Tensor, k: Tensor, *, index_type: str) -> list[Tensor]:
    values, indices = _top(g, x, k)
    return [values, g.Cast(indices, dtype=index_type)]


@rule("ApproxTopK", ignores="recall_target reduction_input_size_override")
def _exact_top_k(
    g: Draft, x: Tensor, *, k: int, reduction_dimension: int, is_max_k: bool
) -> list[Tensor]:
    values, indices = _top(g, moved(g, x, reduction_dimension, -1), g.constant(k), is_max_k)
    return [moved(g, y, -1, reduction_dimension) for y in (values, g.Cast(indices, dtype="int32"))]


@rule("NthElement")
def _nth(g: Draft, x: Tensor, n: Tensor, *, reverse: bool) -> Tensor:
    return take(g, _top(g, x, g.Add(n, 1), largest=reverse)[0], n, axis=-1)


@rule("InTopKV2")
def _in_top_k(g: Draft, scores: Tensor, targets: Tensor, k: Tensor) -> Tensor:
    """Ties count for the target. It is false for no class, or if a score is not finite."""
    require_rank(g, scores, "the predictions", 2)
    require_rank(g, targets, "the targets", 1)
    is_class = is_index(g, targets, g.dim(scores, 1, k.dtype))
    columns = g.ExpandDims(g.Select(is_class, targets, 0), axis=1)
    is_above = g.Greater(scores, g.Gather(scores, columns, axis=1, batch_dims=1))
    is_top = g.Less(g.ReduceSum(g.Cast(is_above, dtype=k.dtype), axis=[1]), k)
    return g.LogicalAnd(g.LogicalAnd(is_class, is_top), g.ReduceAll(g.IsFinite(scores), axis=[1]))


def _search(right: bool, g: Draft, rows: Tensor, values: Tensor, *, out_type: str) -> Tensor:
    for x in (rows, values):
        require_rank(g, x, "the sorted inputs and the values", 2)
    require_equal(g, g.dim(rows, 0), g.dim(values, 0), "there must be values for each sorted row")
    places = g.SearchSorted(flushed(g, rows), flushed(g, values), right=right)
    if values.is_float and not right:  # Nothing is below a NaN.
        places = g.Select(g.IsNan(values), 0, places)
    return g.Cast(places, dtype=out_type)


formulas(LowerBound=functools.partial(_search, False), UpperBound=functools.partial(_search, True))
