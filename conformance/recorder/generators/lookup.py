"""Inputs of the operators that count and look up."""

import math

import numpy as np

from ..tensor import ALL, INDEX, REAL, Tensor
from .draw import Draw, generates


@generates("Unique", (*REAL, "bool", "string"))
def unique(draw: Draw) -> list[Tensor]:
    draw.attr("out_idx", INDEX, default="int32")
    return [Tensor.of(draw.dtype, draw.extremes(6).array[draw.ids(draw.size(12), 6)])]


@generates("Bincount", REAL)
def bincount(draw: Draw) -> list[Tensor]:
    draw.flag("binary_output")
    shape = [*draw.shape(0, 1, largest=3), draw.size(8)]
    bins, size = draw.ids(math.prod(shape), 5).reshape(shape), draw.size(6)
    weights = draw.values(*draw.pick([shape, [0]]))
    return [draw.index(bins), draw.index(size if draw.chance() else [size]), weights]


@generates("Bucketize", REAL)
def bucketize(draw: Draw) -> list[Tensor]:
    x = draw.extremes(*draw.shape(0, 2))
    # Some boundaries are among the values, and some are repeated.
    options = [float(str(value)) for value in x.array.flat if abs(float(value)) < 1e30]
    options += [-2.5, 0.0, 0.1, 1.0, 7.0]
    draw.attrs["boundaries"] = sorted(draw.pick(options) for _ in range(draw.size(6)))
    return [x]


@generates("Lookup", ALL)
def lookup(draw: Draw) -> list[Tensor]:
    dtype = draw.pick([*INDEX, "string", "string"])
    pool, shape = draw.values(8, dtype=dtype).array, draw.shape(0, 2)
    keys = pool[: draw.size(6)]
    if draw.chance(0.8):
        keys = draw.random.permutation(np.unique(keys))
    x = Tensor.of(dtype, pool[draw.random.integers(8, size=shape), ...])
    return [x, Tensor.of(dtype, keys), draw.values(len(keys)), draw.values()]
