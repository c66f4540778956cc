"""Inputs of the updates, the random operators and the losses."""

import numpy as np

from ..tensor import ALL, FLOATS, Tensor
from .draw import Draw, generates

WIDE = ("float32", "float64")


def _within(draw: Draw, low: int, high: int, *shape: int) -> Tensor:
    return Tensor.of(draw.dtype, draw.random.integers(100 * low, 100 * high, shape) / 100)


def _seed(draw: Draw) -> None:
    # Two seeds of 0 would ask for a stream that cannot be repeated.
    draw.attr("seed", [draw.between(1, 99), draw.between(-(2**63), -1)])
    draw.attr("seed2", [0, draw.between(-(2**63), 2**63 - 1)], default=0)


@generates("Assign", ALL)
def assign(draw: Draw) -> list[Tensor]:
    shape = draw.shape(0, 3)
    return [draw.values(*shape), draw.values(*shape)]


@generates("ApplyGradientDescent ApplyMomentum ApplyAdagrad ApplyAdam", WIDE)
@generates("SparseApplyGradientDescent SparseApplyMomentum", WIDE)
@generates("SparseApplyAdagrad SparseApplyAdam", WIDE)
def update(draw: Draw) -> list[Tensor]:
    is_sparse = draw.op.startswith("Sparse")
    shape = draw.shape(1 if is_sparse else 0, 3)
    inputs = [_within(draw, -3, 3, *shape)]
    draw.attr("weight_decay", [0.0, 0.25], default=0.0)
    if draw.op.endswith("Momentum"):
        draw.attr("momentum", [0.9, 0.5], default=0.9)
        draw.flag("use_nesterov")
        inputs.append(_within(draw, -3, 3, *shape))
    if draw.op.endswith("Adagrad"):
        draw.attr("epsilon", [1e-10, 0.25], default=1e-10)
        inputs.append(_within(draw, 0, 3, *shape))
    if draw.op.endswith("Adam"):
        draw.attr("beta1", [0.9, 0.5, 0.0], default=0.9)
        draw.attr("beta2", [0.999, 0.75], default=0.999)
        draw.attr("epsilon", [1e-8, 0.25], default=1e-8)
        draw.flag("decoupled")
        step = Tensor.of("int64", draw.pick([0, 1, 7, 10**12]))
        inputs += [_within(draw, -1, 1, *shape), _within(draw, 0, 3, *shape), step]
    inputs.append(Tensor.of(draw.pick(WIDE), draw.pick([0.01, 0.5, 2])))
    if not is_sparse:
        return [*inputs, _within(draw, -3, 3, *shape)]
    count = draw.size(6) if shape[0] else 0
    return [*inputs, _within(draw, -3, 3, count, *shape[1:]), draw.index(draw.ids(count, shape[0]))]


@generates("UniformReal StandardNormal", WIDE)
def numbers(draw: Draw) -> list[Tensor]:
    _seed(draw)
    draw.attr("dtype", [draw.dtype], default="float32")
    return [draw.index(draw.shape(0, 3))]


@generates("RandomChoice", WIDE)
def choices(draw: Draw) -> list[Tensor]:
    _seed(draw)
    weights = draw.random.integers(4, size=draw.between(1, 9)) * draw.pick([1e-30, 0.1, 1e30])
    weights[draw.between(0, len(weights) - 1)] = weights.max() or 1
    return [Tensor.of(draw.dtype, weights), draw.index(draw.shape(0, 3))]


@generates("Dropout", FLOATS)
def dropout(draw: Draw) -> list[Tensor]:
    _seed(draw)
    rate = Tensor.of(draw.pick(WIDE), draw.pick([0, 0.1, 0.5, 0.75]))
    return [draw.values(*draw.shape(0, 3)), rate]


@generates("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", FLOATS)
@generates("SigmoidCrossEntropyWithLogits", FLOATS)
def loss(draw: Draw) -> list[Tensor]:
    lines, classes = draw.shape(0, 2), draw.between(1, 5)
    reach = draw.pick([3, 1000])
    logits = _within(draw, -reach, reach, *lines, classes)
    if draw.op.startswith("Sparse"):
        return [logits, draw.index(draw.random.integers(classes, size=lines))]
    labels = draw.random.choice(np.array([0, 0.25, 0.5, 1]), logits.shape)
    return [logits, Tensor.of(draw.dtype, labels)]
