"""Arithmetic, comparisons and activations."""

import functools

from .._draft import Draft
from .._nodes import Tensor
from .table import expect_integers, formulas, rule, same

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

same("Add Sub Mul Div DivNoNan FloorDiv FloorMod Pow Maximum Minimum")
same("Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot")
same("Neg Abs Sign Floor Ceil Exp Log Log1p Sqrt Rsqrt Erf Tanh Sigmoid Softplus Elu")
same("IsNan IsFinite")
same("Equal NotEqual", ignores="incompatible_shape_error")  # Such shapes are always refused.
same("AddV2", "Add")
same("RealDiv", "Div")
same("Round Rint", "Round")
same("Relu", "ReLU")
same("LeakyRelu", "LeakyReLU", takes="alpha")
same("SelectV2", "Select")
same("Cast", DstT="dtype")
same("Bucketize", takes="boundaries")

formulas(
    AddN=lambda g, terms: functools.reduce(g.Add, terms),
    BiasAdd=lambda g, x, bias: g.Add(x, bias),
    ClipByValue=lambda g, x, low, high: g.Maximum(g.Minimum(x, high), low),
    Erfc=lambda g, x: g.Sub(1, g.Erf(x)),
    # exp(x) - 1 would lose the digits of a small x.
    Expm1=lambda g, x: g.Mul(g.Tanh(g.Mul(x, 0.5)), g.Add(g.Exp(x), 1)),
    IsInf=lambda g, x: g.Equal(g.Abs(x), float("inf")),
    MulNoNan=lambda g, x, y: _unless_zero(g, y, g.Mul(x, y)),
    Reciprocal=lambda g, x: g.Div(1, x),
    Relu6=lambda g, x: g.Minimum(g.ReLU(x), 6),
    Selu=lambda g, x: g.Mul(g.Elu(x), _selu_scales(g, x)),
    Softsign=lambda g, x: g.Div(x, g.Add(g.Abs(x), 1)),
    Square=lambda g, x: g.Mul(x, x),
    SquaredDifference=lambda g, x, y: g.Mul(g.Sub(x, y), g.Sub(x, y)),
    Xdivy=lambda g, x, y: _unless_zero(g, x, g.Div(x, y)),
    Xlog1py=lambda g, x, y: _unless_zero(g, x, g.Mul(x, g.Log1p(y))),
    Xlogy=lambda g, x, y: _unless_zero(g, x, g.Mul(x, g.Log(y))),
)


def _unless_zero(g: Draft, factor: Tensor, result: Tensor) -> Tensor:
    return g.Select(g.Equal(factor, 0), 0, result)


def _selu_scales(g: Draft, x: Tensor) -> Tensor:
    return g.Select(g.Less(x, 0), _SELU_SCALE * _SELU_ALPHA, g.constant(_SELU_SCALE, x.dtype))


@rule("TruncateDiv")
def _truncate_div(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    expect_integers(x)
    return g.Div(x, y)


@rule("Mod TruncateMod")
def _truncate_mod(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    return g.Sub(x, g.Mul(_truncate_div(g, x, y), y))


@rule("Select")
def _select(g: Draft, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Here a vector chooses whole rows, where NumPy would match it with the last dim."""
    rank = g.rank(y if x.rank is None else x)
    if condition.rank in (1, None):
        ones = g.BroadcastTo(1, [g.Sub(rank, g.rank(condition))])
        rows = g.shape(condition) if condition.rank is None else g.constant([-1])
        condition = g.Reshape(condition, g.Concat([rows, ones], axis=0))
    return g.Select(condition, x, y)
