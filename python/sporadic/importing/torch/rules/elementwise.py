"""Arithmetic, comparisons and activations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import fmod, has_minus_sign, is_index, truncated
from sporadic.importing.nodes import Tensor

from ..values import Operand, cast, common_dtype
from .table import formulas, rule, widened


def _promoted(**lowerings: str | Callable[..., Tensor]) -> None:
    """For an operator or a formula whose operands take the result's dtype, or uint8 for bool."""

    def lowering(how: str | Callable[..., Tensor]) -> Callable[..., Tensor]:
        @widened
        def lower(g: Draft, *given: Operand | None, dtype: str) -> Tensor:
            working = "uint8" if dtype == "bool" else dtype
            operands = [x if x is None else cast(g, x, working) for x in given]
            result = g.apply(how, *operands)[0] if isinstance(how, str) else how(g, *operands)
            return g.Cast(result, dtype=dtype)

        return lower

    formulas(**{name: lowering(how) for name, how in lowerings.items()})


def _clamp(g: Draft, x: Tensor, low: Tensor | None, high: Tensor | None = None) -> Tensor:
    x = g.Maximum(x, low) if low else x
    return g.Minimum(x, high) if high else x


def _shift(op: str, g: Draft, x: Tensor, count: Tensor) -> Tensor:
    """A count outside the width shifts all bits out, where our operators clamp it."""
    bits = np.iinfo(x.dtype).bits
    shifted, fits = g.apply(op, x, count)[0], is_index(g, count, bits)
    if fits.value is not None and fits.value.all():
        return shifted
    keeps_sign = op == "RightShift" and x.dtype.startswith("int")
    return g.Select(fits, shifted, g.RightShift(x, bits - 1) if keeps_sign else 0)


def _ignoring_nan(op: str, g: Draft, x: Tensor, y: Tensor) -> Tensor:
    if x.is_float:
        x, y = g.Select(g.IsNan(x), y, x), g.Select(g.IsNan(y), x, y)
    return g.apply(op, x, y)[0]


def power(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    """A root that is trained has no slope at 0, as PyTorch's norms have none there."""
    exponent = y.value.item() if y.value is not None and not y.rank else math.nan
    if exponent == 2:
        return g.Mul(x, x)
    is_zero = g.Equal(x, 0) if g.is_trainable and 0 < exponent < 1 else None
    base = g.Select(is_zero, 1, x) if is_zero else x
    result = g.Sqrt(base) if exponent == 0.5 else g.Pow(base, y)
    return g.Select(is_zero, 0, result) if is_zero else result


def hypotenuse(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    """Without squares that overflow. An infinity outweighs a NaN."""
    x, y = g.Abs(x), g.Abs(y)
    ratio = g.DivNoNan(g.Minimum(x, y), longer := g.Maximum(x, y))
    is_infinite = g.LogicalOr(g.Equal(x, math.inf), g.Equal(y, math.inf))
    return g.Select(is_infinite, math.inf, g.Mul(longer, g.Sqrt(g.Add(g.Mul(ratio, ratio), 1))))


def _elu(g: Draft, x: Tensor, alpha: Tensor, scale: Tensor, input_scale: Tensor) -> Tensor:
    if alpha == scale == input_scale == g.constant(1, x.dtype):
        return g.Elu(x)
    return g.Mul(g.Select(g.Greater(x, 0), x, g.Mul(g.Elu(g.Mul(x, input_scale)), alpha)), scale)


def _softplus(g: Draft, x: Tensor, beta: Tensor, threshold: Tensor) -> Tensor:
    if (beta, threshold) == (g.constant(1, x.dtype), g.constant(20, x.dtype)):
        return g.Softplus(x)
    scaled = g.Mul(x, beta)
    return g.Select(g.Greater(scaled, threshold), x, g.Div(g.Softplus(scaled), beta))


_FUNCTIONS = "Abs Acos Acosh Asin Asinh Atan Atan2 Atanh Cos Cosh Erf Erfc Exp Expm1 Log Log1p"
_FUNCTIONS += " Lgamma Maximum Minimum Mul Neg ReLU Rsqrt Sigmoid Sin Sinh Tan Tanh"
_promoted(
    **{op.lower(): op for op in _FUNCTIONS.split()},
    bitwise_left_shift=functools.partial(_shift, "LeftShift"),
    bitwise_right_shift=functools.partial(_shift, "RightShift"),
    __lshift__=functools.partial(_shift, "LeftShift"),
    __rshift__=functools.partial(_shift, "RightShift"),
    floor_divide="FloorDiv",
    remainder="FloorMod",
    ceil=lambda g, x: g.Ceil(x) if x.is_float else x,
    clamp=_clamp,
    copysign=lambda g, x, y: g.Select(has_minus_sign(g, y), g.Neg(g.Abs(x)), g.Abs(x)),
    elu=_elu,
    exp2=lambda g, x: g.Pow(2, x),
    floor=lambda g, x: g.Floor(x) if x.is_float else x,
    fmax=functools.partial(_ignoring_nan, "Maximum"),
    fmin=functools.partial(_ignoring_nan, "Minimum"),
    fmod=fmod,
    hardtanh=_clamp,
    hypot=hypotenuse,
    log10=lambda g, x: _logarithm(g, x, 10),
    log2=lambda g, x: _logarithm(g, x, 2),
    log_sigmoid=lambda g, x: g.Neg(g.Softplus(g.Neg(x))),
    pow=power,
    reciprocal=lambda g, x: g.Div(1, x),
    sign=lambda g, x: g.Select(g.IsNan(x), 0, g.Sign(x)) if x.is_float else g.Sign(x),
    softplus=_softplus,
    sqrt=lambda g, x: power(g, x, g.constant(0.5, x.dtype)),
    trunc=truncated,
)


def _logarithm(g: Draft, x: Tensor, base: int) -> Tensor:
    """In float64, and exact at the powers of the base, on which log-scale buckets depend."""
    wide = g.Cast(x, dtype="float64")
    result = g.Div(g.Log(wide), math.log(base))
    if x.dtype == "float64":
        result = g.Select(g.Equal(g.Pow(base, g.Round(result)), wide), g.Round(result), result)
    return g.Cast(result, dtype=x.dtype)


def _sum(
    op: str, g: Draft, x: Operand, y: Operand, by: Operand = 1, *, alpha: Operand = 1, dtype: str
) -> Tensor:
    """Some overloads take `alpha` by position."""
    factor, x, y = alpha if by == 1 else by, cast(g, x, dtype), cast(g, y, dtype)
    if dtype == "bool":
        return g.LogicalOr(x, y if factor == 1 else g.LogicalAnd(y, cast(g, factor, dtype)))
    return g.apply(op, x, y if factor == 1 else g.Mul(y, cast(g, factor, dtype)))[0]


@rule("div")
@widened
def _divide(g: Draft, x: Operand, y: Operand, *, rounding_mode: Any = None, dtype: str) -> Tensor:
    x, y = cast(g, x, dtype), cast(g, y, dtype)
    if rounding_mode == "floor":
        return g.FloorDiv(x, y)
    return truncated(g, g.Div(x, y)) if rounding_mode else g.Div(x, y)


@rule("round")
@widened
def _round(g: Draft, x: Tensor, *, decimals: int = 0) -> Tensor:
    if not x.is_float or not decimals:
        return g.Round(x) if x.is_float else x
    scale, unscale = (g.Mul, g.Div) if decimals > 0 else (g.Div, g.Mul)
    return unscale(g.Round(scale(x, 10 ** abs(decimals))), 10 ** abs(decimals))


@rule("gelu")
@widened
def _gelu(g: Draft, x: Tensor, *, approximate: str) -> Tensor:
    if approximate == "tanh":
        cubic = g.Add(x, g.Mul(g.Mul(g.Mul(x, x), x), 0.044715))
        step = g.Tanh(g.Mul(cubic, math.sqrt(2 / math.pi)))
    else:
        step = g.Erf(g.Mul(x, math.sqrt(0.5)))
    return g.Mul(g.Mul(x, 0.5), g.Add(step, 1))


def _compare(op: str, g: Draft, x: Operand, y: Operand) -> Tensor:
    dtype = common_dtype(x, y).replace("bool", "uint8")
    return g.apply(op, cast(g, x, dtype), cast(g, y, dtype))[0]


def _logical(op: str, g: Draft, *operands: Operand) -> Tensor:
    return g.apply(op, *(cast(g, x, "bool") for x in operands))[0]


def _bitwise(op: str, for_bools: str, g: Draft, x: Operand, y: Operand, *, dtype: str) -> Tensor:
    return g.apply(for_bools if dtype == "bool" else op, cast(g, x, dtype), cast(g, y, dtype))[0]


def _for_floats(test: Callable[[Draft, Tensor], Tensor], g: Draft, x: Tensor) -> Tensor:
    return test(g, x) if x.is_float else g.BroadcastTo(g.constant(False, "bool"), g.shape(x))


_COMPARISONS = {"eq": "Equal", "ne": "NotEqual", "lt": "Less", "le": "LessEqual"}
_COMPARISONS |= {"gt": "Greater", "ge": "GreaterEqual"}
_LOGIC = {"and": "LogicalAnd", "or": "LogicalOr", "xor": "NotEqual"}
formulas(
    **{name: functools.partial(_compare, op) for name, op in _COMPARISONS.items()},
    **{f"logical_{name}": functools.partial(_logical, op) for name, op in _LOGIC.items()},
    **{
        f"bitwise_{name}": functools.partial(_bitwise, f"Bitwise{name.title()}", op)
        for name, op in _LOGIC.items()
    },
    add=widened(functools.partial(_sum, "Add")),
    sub=widened(functools.partial(_sum, "Sub")),
    logical_not=functools.partial(_logical, "LogicalNot"),
    bitwise_not=lambda g, x: g.LogicalNot(x) if x.dtype == "bool" else g.Sub(g.Neg(x), 1),
    isinf=functools.partial(_for_floats, lambda g, x: g.Equal(g.Abs(x), math.inf)),
    isnan=functools.partial(_for_floats, lambda g, x: g.IsNan(x)),
    leaky_relu=lambda g, x, slope: g.LeakyReLU(x, alpha=slope),
    signbit=lambda g, x: has_minus_sign(g, cast(g, x, x.dtype.replace("bool", "uint8"))),
)
rule("where.self")(
    lambda g, test, x, y, *, dtype: g.Select(
        cast(g, test, "bool"), cast(g, x, dtype), cast(g, y, dtype)
    )
)
