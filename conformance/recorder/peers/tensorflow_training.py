"""The updates, random operators and losses in TensorFlow's terms, as in `tensorflow_functions`."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

raw = tf.raw_ops
Function = Callable[..., Any]


def _assign(variable: Any, value: Any) -> Any:
    return tf.Variable(variable).assign(value).read_value()


def _descend(var: Any, lr: Any, grad: Any) -> Any:
    var = tf.Variable(var)
    raw.ResourceApplyGradientDescent(var=var.handle, alpha=tf.cast(lr, var.dtype), delta=grad)
    return (var.read_value(),)


def _momentum(
    var: Any, accum: Any, lr: Any, grad: Any, momentum: float = 0.9, use_nesterov: bool = False
) -> Any:
    var, accum = tf.Variable(var), tf.Variable(accum)
    raw.ResourceApplyMomentum(
        var=var.handle,
        accum=accum.handle,
        lr=tf.cast(lr, var.dtype),
        grad=grad,
        momentum=momentum,
        use_nesterov=use_nesterov,
    )
    return var.read_value(), accum.read_value()


def _adagrad(var: Any, accum: Any, lr: Any, grad: Any, epsilon: float = 1e-10) -> Any:
    var, accum = tf.Variable(var), tf.Variable(accum)
    raw.ResourceApplyAdagradV2(
        var=var.handle, accum=accum.handle, lr=tf.cast(lr, var.dtype), epsilon=epsilon, grad=grad
    )
    return var.read_value(), accum.read_value()


def _adam(
    var: Any,
    m: Any,
    v: Any,
    step: Any,
    lr: Any,
    grad: Any,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
) -> Any:
    # In float32 it would round the betas before it subtracts them from 1.
    variables = [tf.Variable(tf.cast(x, tf.float64)) for x in (var, m, v)]
    count = int(step) + 1
    raw.ResourceApplyAdam(
        **{name: x.handle for name, x in zip(("var", "m", "v"), variables, strict=True)},
        beta1_power=beta1**count,
        beta2_power=beta2**count,
        lr=tf.cast(lr, tf.float64),
        beta1=beta1,
        beta2=beta2,
        # It adds epsilon to the root of the uncorrected moment.
        epsilon=epsilon * math.sqrt(1 - beta2**count),
        grad=tf.cast(grad, tf.float64),
    )
    return *(tf.cast(x.read_value(), var.dtype) for x in variables), step + 1


def _decaying(update: Function) -> Function:
    def decayed(
        var: Any, *inputs: Any, weight_decay: float = 0, decoupled: bool = False, **attrs: Any
    ) -> Any:
        *slots, lr, grad = inputs
        if decoupled:
            var = var * (1 - tf.cast(lr, var.dtype) * weight_decay)
        elif weight_decay:
            grad = grad + weight_decay * var
        return update(var, *slots, lr, grad, **attrs)

    return decayed


def _on_rows(update: Function) -> Function:
    """The dense update of the named rows alone, each with the sum of its gradients."""

    def sparse(*inputs: Any, **attrs: Any) -> Any:
        *variables, lr, grad, indices = inputs
        rows, places = tf.unique(indices)
        sums = tf.math.unsorted_segment_sum(grad, places, len(rows))
        updated = update(
            *(tf.gather(x, rows) if x.ndim else x for x in variables), lr, sums, **attrs
        )
        return tuple(
            tf.tensor_scatter_nd_update(x, rows[:, None], new) if x.ndim else new
            for x, new in zip(variables, updated, strict=True)
        )

    return sparse


def _random(op: Function) -> Function:
    def draw(shape: Any, dtype: str = "float32", **seeds: int) -> Any:
        # This drops the cached kernels, and with them their streams: a case is a node's first run.
        tf.random.set_seed(None)
        return op(shape=shape, dtype=dtype, **seeds)

    return draw


_uniform = _random(raw.RandomUniform)


def _choose(weights: Any, shape: Any, **seeds: int) -> Any:
    ends = tf.cumsum(tf.cast(weights, tf.float64))
    points = tf.reshape(_uniform(shape, "float64", **seeds), [-1]) * ends[-1]
    return tf.reshape(tf.searchsorted(ends, points, "right", tf.int64), shape)


def _dropout(x: Any, rate: Any, **seeds: int) -> Any:
    is_kept = _uniform(tf.shape(x), **seeds) >= tf.cast(rate, tf.float32)
    mask = tf.cast(tf.cast(is_kept, tf.float64) / (1 - tf.cast(rate, tf.float64)), x.dtype)
    return x * mask, mask


def _loss(function: Function) -> Function:
    """In float64, as 16-bit floats would be rounded several times."""

    def loss(logits: Any, labels: Any) -> Any:
        labels = tf.cast(labels, tf.float64) if labels.dtype.is_floating else labels
        return tf.cast(function(labels=labels, logits=tf.cast(logits, tf.float64)), logits.dtype)

    return loss


_UPDATES: dict[str, Function] = {
    "GradientDescent": _descend,
    "Momentum": _momentum,
    "Adagrad": _adagrad,
    "Adam": _adam,
}
TRAINING: dict[str, Function] = {
    "Assign": _assign,
    **{f"Apply{name}": _decaying(update) for name, update in _UPDATES.items()},
    **{f"SparseApply{name}": _on_rows(_decaying(update)) for name, update in _UPDATES.items()},
    "UniformReal": _uniform,
    "StandardNormal": _random(raw.RandomStandardNormal),
    "RandomChoice": _choose,
    "Dropout": _dropout,
    "SoftmaxCrossEntropyWithLogits": _loss(tf.nn.softmax_cross_entropy_with_logits),
    "SparseSoftmaxCrossEntropyWithLogits": _loss(tf.nn.sparse_softmax_cross_entropy_with_logits),
    "SigmoidCrossEntropyWithLogits": _loss(tf.nn.sigmoid_cross_entropy_with_logits),
}
