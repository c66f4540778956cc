"""Reductions, running totals and softmax."""

import functools
from collections.abc import Sequence
from typing import TypeAlias

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import flat, moved
from sporadic.importing.nodes import Tensor

from ..values import cast
from .elementwise import power
from .table import formulas, rule, widened

Axes: TypeAlias = int | Sequence[int] | None


def _axes(x: Tensor, axes: Axes) -> list[int]:
    """None of them means all."""
    given = [axes] if isinstance(axes, int) else axes
    return list(given if given and x.rank else range(x.known_rank()))


def _reduce(
    op: str, g: Draft, x: Tensor, axes: Axes = None, keep: bool = False, *, dtype: str
) -> Tensor:
    terms = cast(
        g, x, "bool" if op in ("ReduceAny", "ReduceAll") else dtype.replace("bool", "int64")
    )
    return g.Cast(g.apply(op, terms, axis=_axes(x, axes), keep_dims=keep)[0], dtype=dtype)


def _find(op: str, g: Draft, x: Tensor, axis: int | None, keep: bool) -> Tensor:
    rank = x.known_rank()
    x = g.Cast(x, dtype=x.dtype.replace("bool", "uint8"))
    if axis is None or not rank:
        return g.Reshape(g.apply(op, flat(g, x), axis=0)[0], [1] * (rank * keep))
    place = g.apply(op, x, axis=axis)[0]
    return g.ExpandDims(place, axis=axis) if keep else place


def _extreme(side: str, g: Draft, x: Tensor, axis: int, keep: bool) -> list[Tensor]:
    value = _reduce(f"Reduce{side.title()}", g, x, axis, keep, dtype=x.dtype)
    return [value, _find(f"Arg{side}", g, x, axis, keep)]


def _accumulate(op: str, g: Draft, x: Tensor, axis: int, *, dtype: str) -> Tensor:
    terms = cast(g, x, dtype)
    return g.apply(op, terms, axis=axis)[0] if x.rank else terms


def _softmax(op: str, g: Draft, x: Tensor, axis: int, _: bool, *, dtype: str) -> Tensor:
    if not x.rank:
        return g.Reshape(_softmax(op, g, flat(g, x), 0, _, dtype=dtype), [])
    return moved(g, g.apply(op, moved(g, g.Cast(x, dtype=dtype), axis, -1))[0], -1, axis)


def _running_extreme(sign: int, g: Draft, x: Tensor, axis: int) -> list[Tensor]:
    """With the place of the latest that is as good as any before it."""
    if not x.rank:
        return [x, g.constant(0)]
    rows = moved(g, x, axis, -1)
    keys = g.Cast(rows, dtype=x.dtype.replace("bool", "uint8"))
    if sign < 0:
        keys = g.Neg(keys) if x.is_float else g.Sub(g.Neg(keys), 1)
    is_best = g.LogicalOr(g.Equal(keys, g.CumMax(keys, axis=-1)), g.NotEqual(keys, keys))
    places = g.CumMax(g.Select(is_best, g.count_to(g.dim(rows, -1)), 0), axis=-1)
    last = x.known_rank() - 1
    values = g.Gather(rows, places, axis=last, batch_dims=last)
    return [moved(g, t, -1, axis) for t in (values, places)]


for _op, _names in {
    "Sum": "sum",
    "Mean": "mean",
    "Prod": "prod",
    "Max": "amax max.default",
    "Min": "amin min.default",
    "Any": "any",
    "All": "all",
}.items():
    rule(_names)(functools.partial(_reduce, f"Reduce{_op}"))
for _side in ("max", "min"):
    rule(f"{_side}.dim")(functools.partial(_extreme, _side))
    rule(f"arg{_side}")(functools.partial(_find, f"Arg{_side}"))
formulas(
    cummax=functools.partial(_running_extreme, 1),
    cummin=functools.partial(_running_extreme, -1),
    cumsum=functools.partial(_accumulate, "CumSum"),
    cumprod=functools.partial(_accumulate, "CumProd"),
    _softmax=functools.partial(_softmax, "Softmax"),
    _log_softmax=functools.partial(_softmax, "LogSoftmax"),
)


@rule("var_mean.correction")
@widened
def _variance_and_mean(
    g: Draft, x: Tensor, axes: Axes, *, correction: float | None, keepdim: bool
) -> list[Tensor]:
    axes = _axes(x, axes)
    deviations = g.Sub(x, g.ReduceMean(x, axis=axes, keep_dims=True))
    squares = g.ReduceSum(g.Mul(deviations, deviations), axis=axes, keep_dims=keepdim)
    count = g.Cast(g.product([g.dim(x, axis) for axis in axes]), dtype="float64")
    freedom = g.ReLU(g.Sub(count, 1 if correction is None else correction))
    variance = g.Div(squares, g.Cast(freedom, dtype=x.dtype))
    return [variance, g.ReduceMean(x, axis=axes, keep_dims=keepdim)]


rule("var.correction")(
    lambda g, x, axes, *, correction, keepdim: _variance_and_mean(
        g, x, axes, correction=correction, keepdim=keepdim
    )[0]
)


@rule("_cdist_forward")
@widened
def _distances(g: Draft, x: Tensor, y: Tensor, order: float, _: int | None) -> Tensor:
    gaps = g.Abs(g.Sub(g.ExpandDims(x, axis=-2), g.ExpandDims(y, axis=-3)))
    if order == float("inf"):
        return g.ReduceMax(gaps, axis=[-1])
    if order == 0:
        return g.ReduceSum(g.Sign(gaps), axis=[-1])
    total = g.ReduceSum(power(g, gaps, g.constant(order, x.dtype)), axis=[-1])
    return power(g, total, g.constant(1 / order, x.dtype))
