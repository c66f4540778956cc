"""Norms, attention and recurrent layers."""

import functools
from collections.abc import Sequence

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import moved, take, with_trailing_ones
from sporadic.importing.nodes import Size, Tensor, Unsupported

from .table import formulas, rule, widened

_TRAINING = "it is random in training; call eval() before the export"


def _per_channel(g: Draft, vector: Tensor, x: Tensor) -> Tensor:
    vector = g.Cast(vector, dtype=x.dtype)
    return vector if x.rank == 2 else with_trailing_ones(g, vector, x.known_rank() - 2)


def _affine(g: Draft, x: Tensor, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    x = g.Mul(x, _per_channel(g, scale, x)) if scale else x
    return g.Add(x, _per_channel(g, bias, x)) if bias else x


@rule("native_layer_norm")
def _layer_norm(
    g: Draft,
    x: Tensor,
    dims: Sequence[Size],
    scale: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
) -> Tensor:
    scale, bias = (t and g.Cast(t, dtype=x.dtype) for t in (scale, bias))
    return g.LayerNorm(x, scale, bias, axis=list(range(-len(dims), 0)), epsilon=epsilon)


@rule("native_group_norm")
def _group_norm(
    g: Draft, x: Tensor, scale: Tensor | None, bias: Tensor | None, *sizes_and_epsilon: int
) -> Tensor:
    batch, channels, area, groups, epsilon = sizes_and_epsilon
    grouped = g.Reshape(x, [batch, groups, channels // groups, area])
    normal = g.LayerNorm(grouped, axis=[-2, -1], epsilon=epsilon)
    return _affine(g, g.Reshape(normal, g.shape(x)).refined(x.shape), scale, bias)


@rule("_native_batch_norm_legit_no_training")
@widened
def _batch_norm(
    g: Draft,
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    _momentum: float,
    epsilon: float,
) -> Tensor:
    factor = g.Rsqrt(g.Add(variance, epsilon))
    factor = g.Mul(factor, scale) if scale else factor
    return _affine(g, g.Sub(x, _per_channel(g, mean, x)), factor, bias)


@rule("_native_batch_norm_legit.no_stats")
def _norm_by_batch(
    g: Draft, x: Tensor, scale: Tensor | None, bias: Tensor | None, *settings: float
) -> Tensor:
    axes = [0, *range(2, x.known_rank())]
    return _affine(g, g.LayerNorm(x, axis=axes, epsilon=settings[-1]), scale, bias)


@rule("native_dropout")
def _dropout(g: Draft, x: Tensor, rate: float, is_training: bool | None) -> Tensor:
    if rate and is_training is not False:
        raise Unsupported(_TRAINING)
    return x


@rule("scaled_dot_product_attention")
def _attention(
    g: Draft,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    *,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    if dropout:
        raise Unsupported(_TRAINING)
    if enable_gqa:
        heads = g.dim(query, -3)
        key, value = (
            take(g, x, g.FloorDiv(g.count_to(heads), g.FloorDiv(heads, g.dim(x, -3))), -3)
            for x in (key, value)
        )
    if mask and mask.is_float:
        mask = g.Cast(mask, dtype=query.dtype)
    scaling = {} if scale is None else {"scale": scale}
    return g.Attention(query, key, value, mask, causal=is_causal, **scaling)


def _recurrent(
    op: str,
    attrs: dict[str, str],
    g: Draft,
    x: Tensor,
    start: Tensor | Sequence[Tensor],
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    is_training: bool,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> list[Tensor]:
    directions, each = 1 + is_bidirectional, 4 if has_biases else 2
    if dropout and is_training and layers > 1:
        raise Unsupported(_TRAINING)
    if len(weights) != layers * directions * each:
        raise Unsupported("proj_size is not supported")
    states = [start] if isinstance(start, Tensor) else start
    x, lasts = moved(g, x, is_batch_first, 0), []
    for layer in range(layers):
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            own = [*(take(g, state, i) for state in states), *weights[i * each : (i + 1) * each]]
            y, *last = g.apply(op, x, *own, reverse=bool(i % directions), **attrs)
            outputs.append(y)
            lasts.append(last)
        x = g.Concat(outputs, axis=-1)
    return [moved(g, x, 0, is_batch_first), *(g.Stack(s, axis=0) for s in zip(*lasts, strict=True))]


formulas(
    **{
        f"{name}.input": functools.partial(_recurrent, op, attrs)
        for name, op, attrs in (
            ("gru", "GRU", {}),
            ("lstm", "LSTM", {}),
            ("rnn_tanh", "RNN", {"activation": "tanh"}),
            ("rnn_relu", "RNN", {"activation": "relu"}),
        )
    }
)
