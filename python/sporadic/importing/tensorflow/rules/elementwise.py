"""Arithmetic, comparisons and activations."""

import functools
from collections.abc import Callable

import numpy as np

from sporadic.importing.checks import (
    are_equal,
    earliest_shape,
    have_one_shape,
    require_equal,
    require_rank,
)
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import fmod, has_minus_sign, head, truncated, with_trailing_ones
from sporadic.importing.nodes import Kind, Tensor, Unsupported

from .safe_lookup import is_in_safe_lookup
from .subnormals import flushed, is_far_from_zero
from .table import formulas, rule, same
from .windows import channel_axis

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _of_flushed(op: str, g: Draft, x: Tensor) -> Tensor:
    return g.apply(op, flushed(g, x))[0]


def _divide(op: str, g: Draft, x: Tensor, y: Tensor) -> Tensor:
    """A subnormal dividend shows only if the divisor may be as tiny."""
    divisor = flushed(g, y)
    return g.apply(op, x if divisor is y else flushed(g, x), divisor)[0]


def _log(g: Draft, x: Tensor) -> Tensor:
    """To the last bit, on which the bucket of a power of 2 or 10 depends."""
    return g.EigenLog(x) if x.dtype in ("float32", "float64") else g.Log(flushed(g, x))


def _log1p(g: Draft, x: Tensor) -> Tensor:
    return g.EigenLog(x, plus_one=True) if x.dtype in ("float32", "float64") else g.Log1p(x)


def _compare(op: str, g: Draft, x: Tensor, y: Tensor) -> Tensor:
    if not is_far_from_zero(x) and not is_far_from_zero(y):
        x, y = flushed(g, x), flushed(g, y)
    return g.apply(op, x, y)[0]


def _equate(op: str, g: Draft, x: Tensor, y: Tensor, *, incompatible_shape_error: bool) -> Tensor:
    """Without that error, shapes that are known not to broadcast give one bool."""
    pairs = zip(reversed(x.shape or ()), reversed(y.shape or ()), strict=False)
    if not incompatible_shape_error and any(len({*pair} - {None, 1}) == 2 for pair in pairs):
        return g.constant(op == "NotEqual", "bool")
    return _compare(op, g, x, y)


same("Sub Mul Maximum Minimum LogicalAnd LogicalOr LogicalNot")
same("Neg Abs Exp Expm1 Erf Erfc Tanh Sigmoid Softplus Elu IsNan IsFinite")
same("Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Asinh Acosh Atanh Lgamma")
same("BitwiseOr BitwiseXor LeftShift RightShift")
same("AddV2", "Add")
same("Relu", "ReLU")
same("LeakyRelu", "LeakyReLU", takes="alpha")
same("SelectV2", "Select")

formulas(
    **{op: functools.partial(_of_flushed, op) for op in ("Ceil", "Floor", "Rsqrt", "Sqrt")},
    **{op: functools.partial(_divide, op) for op in ("Div", "DivNoNan")},
    **{
        op: functools.partial(_compare, op)
        for op in ("Less", "LessEqual", "Greater", "GreaterEqual")
    },
    **{op: functools.partial(_equate, op) for op in ("Equal", "NotEqual")},
    Add=lambda g, x, y: g.StringJoin([x, y]) if x.dtype == "string" else g.Add(x, y),
    ApproximateEqual=lambda g, x, y, *, tolerance: g.Less(g.Abs(g.Sub(x, y)), tolerance),
    Bucketize=lambda g, x, *, boundaries: g.Bucketize(
        flushed(g, x) if 0 in boundaries else x, boundaries=boundaries
    ),
    FloorMod=lambda g, x, y: g.FloorMod(flushed(g, x), flushed(g, y)),
    Inv=lambda g, x: g.Div(1, flushed(g, x)),
    Invert=lambda g, x: g.BitwiseXor(x, ~np.zeros((), x.dtype)),
    IsInf=lambda g, x: g.Equal(g.Abs(x), float("inf")),
    Log=_log,
    Log1p=_log1p,
    MulNoNan=lambda g, x, y: _unless_zero(g, y, x, lambda x: g.Mul(flushed(g, x), y)),
    RealDiv=functools.partial(_divide, "Div"),
    Reciprocal=lambda g, x: g.Div(1, flushed(g, x)),
    Relu6=lambda g, x: g.Minimum(g.ReLU(x), 6),
    Selu=lambda g, x: g.Mul(g.Elu(x), _selu_scales(g, x)),
    # Adding 0 takes the minus off a zero.
    Sign=lambda g, x: g.Add(g.Sign(flushed(g, x)), 0) if x.is_float else g.Sign(x),
    Softsign=lambda g, x: g.Div(x, g.Add(g.Abs(x), 1)),
    Square=lambda g, x: g.Mul(x, x),
    SquaredDifference=lambda g, x, y: g.Mul(g.Sub(x, y), g.Sub(x, y)),
    Xdivy=lambda g, x, y: _unless_zero(g, x, y, lambda y: g.Div(x, flushed(g, y))),
    Xlog1py=lambda g, x, y: _unless_zero(g, x, y, lambda y: g.Mul(x, _log1p(g, flushed(g, y)))),
    Xlogy=lambda g, x, y: _unless_zero(g, x, y, lambda y: g.Mul(x, _log(g, y))),
)


def _unless_zero(g: Draft, factor: Tensor, y: Tensor, result: Callable[[Tensor], Tensor]) -> Tensor:
    """In training, a y that does not count must not make the gradient NaN."""
    is_zero = g.Equal(flushed(g, factor), 0)
    return g.Select(is_zero, 0, result(g.Select(is_zero, 1, y) if g.is_trainable else y))


def _selu_scales(g: Draft, x: Tensor) -> Tensor:
    return g.Select(g.Less(x, 0), _SELU_SCALE * _SELU_ALPHA, g.constant(_SELU_SCALE, x.dtype))


@rule("Round Rint")
def _round(g: Draft, x: Tensor) -> Tensor:
    return x if "int" in x.dtype else g.Round(x)


@rule("Pow")
def _power(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    keeps_tiny = x.is_float and y.value is not None and np.all(y.value >= 1)
    return g.Pow(x, y) if keeps_tiny else g.Pow(flushed(g, x), flushed(g, y))


@rule("FloorDiv")
def _floor_div(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    """A quotient of floats is first rounded to their dtype, in which it may become 0."""
    if not x.is_float:
        return g.FloorDiv(x, y)
    return g.Floor(flushed(g, g.Div(flushed(g, x), flushed(g, y))))


@rule("TruncateDiv")
def _truncate_div(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    return truncated(g, _divide("Div", g, x, y))


@rule("Mod TruncateMod")
def _truncate_mod(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    return fmod(g, flushed(g, x), flushed(g, y))


@rule("Cast")
def _cast(g: Draft, x: Tensor, *, DstT: str) -> Tensor:
    if x.is_float and "int" in DstT:
        return _to_integer(g, x, DstT)
    if DstT in ("float16", "bfloat16") and x.dtype != DstT:
        x = g.Cast(x, dtype="float32")  # TensorFlow rounds twice.
    # It tests the bits of a bfloat16, and so takes a subnormal one for true.
    if DstT in ("bool", "float64") and DstT != x.dtype and (x.dtype, DstT) != ("bfloat16", "bool"):
        x = flushed(g, x)
    return g.Cast(x, dtype=DstT)


def _to_integer(g: Draft, x: Tensor, dtype: str) -> Tensor:
    """x86-64 makes an int32 or an int64, the lowest if none fits, and wraps that into `dtype`."""
    signed = "int64" if dtype in ("int64", "uint32", "uint64") else "int32"
    wrapped = g.Cast(g.Cast(x, dtype=signed, saturate=False), dtype=dtype)
    if dtype != "uint64":
        return wrapped
    x = g.Cast(x, dtype="float64")
    is_past_int64 = g.LogicalAnd(g.GreaterEqual(x, 2.0**63), g.Less(x, 2.0**64))
    return g.Select(is_past_int64, g.Cast(x, dtype=dtype), wrapped)


@rule("Bitcast")
def _change_sign(g: Draft, x: Tensor, *, type: str) -> Tensor:
    if x.dtype.removeprefix("u") != type.removeprefix("u"):
        raise Unsupported("its dtypes differ in more than their sign")
    return g.Cast(x, dtype=type)


@rule("BitwiseAnd")
def _mask(g: Draft, x: Tensor, mask: Tensor) -> Tensor:
    """No operator gives the bits of a float, but Keras's `argmax` asks only for the sign."""
    is_bitcast = x.made_by(Kind.REFUSED) and x.node.attrs["type"] == "Bitcast"
    number = next(x.node.operands()) if is_bitcast else x
    if number.dtype != "float32" or mask != g.constant(-(2**31), "int32"):
        return g.BitwiseAnd(x, mask)
    return g.Select(has_minus_sign(g, number), mask, 0)


@rule("AddN")
def _add_all(g: Draft, terms: list[Tensor]) -> Tensor:
    for term in terms[1:]:
        g.require(have_one_shape(g, terms[0], term), "the terms must have one shape")
    return functools.reduce(g.Add, terms)


def _per_channel(g: Draft, vector: Tensor, role: str, x: Tensor, data_format: str) -> Tensor:
    """Shaped to be broadcast to x."""
    axis = channel_axis(data_format)
    require_rank(g, vector, role, 1)
    message = f"{role} must be as long as {'dim 1' if axis == 1 else 'the last dim'}"
    require_equal(g, g.dim(x, axis), g.dim(vector, 0), message)
    return with_trailing_ones(g, vector, x.known_rank() - 2) if axis == 1 else vector


@rule("BiasAdd BiasAddV1", takes="data_format")
def _add_bias(g: Draft, x: Tensor, bias: Tensor, data_format: str = "NHWC") -> Tensor:
    g.require(g.GreaterEqual(g.rank(x), 2), "the value must have rank 2 or more")
    return g.Add(x, _per_channel(g, bias, "the bias", x, data_format))


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", ignores="exponential_avg_factor")
def _normalise(
    g: Draft,
    x: Tensor,
    *parameters: Tensor,
    epsilon: float,
    data_format: str,
    is_training: bool,
    wanted: list[int],
) -> list[Tensor]:
    """Keras 2's LayerNormalization serves with `is_training`, and a channel for each row."""
    if any(wanted):
        raise Unsupported("its statistics are read, which only training does")
    scale, offset, *statistics = (
        _per_channel(g, vector, "each parameter", x, data_format)
        for vector in parameters[: 2 if is_training else 4]
    )
    wide = g.Cast(x, dtype=scale.dtype)
    if is_training:
        axes = list(range(x.known_rank()))
        del axes[channel_axis(data_format)]
        y = g.LayerNorm(wide, scale, offset, axis=axes, epsilon=epsilon)
    else:
        mean, variance = statistics
        y = g.Add(g.Mul(g.Sub(wide, mean), g.Mul(g.Rsqrt(g.Add(variance, epsilon)), scale)), offset)
    return [g.Cast(y, dtype=x.dtype) for _ in wanted]


@rule("ClipByValue")
def _clip(g: Draft, x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """A bound that is NaN does not clip."""
    for bound in (low, high):
        with g.unless(g.Equal(g.rank(bound), 0)):
            g.require(have_one_shape(g, x, bound), "a bound must be a scalar, or shaped like x")
    if all(bound.value is not None and not np.isnan(bound.value).any() for bound in (low, high)):
        return g.Maximum(g.Minimum(x, high), low)
    capped = g.Select(g.Greater(x, high), high, x)
    return g.Select(g.Less(capped, low), low, capped)


@rule("Select")
def _select(g: Draft, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Here a vector chooses whole rows, where NumPy would match it with the last dim."""
    g.require(have_one_shape(g, x, y), "the two choices must have one shape")
    if condition.rank != 0 and not is_in_safe_lookup(condition):
        _require_choosing(g, condition, x)
    rank = g.rank(y if x.rank is None else x)
    if condition.rank in (1, None):
        ones = g.BroadcastTo(1, [g.Sub(rank, g.rank(condition))])
        rows = g.shape(condition) if condition.rank is None else g.constant([-1])
        condition = g.Reshape(condition, g.Concat([rows, ones], axis=0))
    return g.Select(condition, x, y)


def _require_choosing(g: Draft, condition: Tensor, x: Tensor) -> None:
    shape = earliest_shape(g, x)
    if condition.rank is None or condition.rank != x.rank:
        rank = g.rank(condition)
        shape = head(g, shape, g.Select(g.Less(rank, 2), rank, g.rank(x)))
    message = "the condition must be a scalar, or have a flag for each row or each element"
    g.require(are_equal(g, earliest_shape(g, condition), shape), message)
