"""Inputs of the operators on strings, and of the candidate sampler."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..tensor import INDEX, INTEGERS, Tensor
from .draw import WORDS, Draw, generates, int64

PIECES = [*WORDS, b"@AZ[", "É".encode(), b" ", b" ", b"\t\n", b"\v\f\r", b"\xa0", b",", b",", b"::"]
NUMBER_DTYPES = ("float32", "float64", *INDEX, "uint32", "uint64")
ODD_FLOATS = ["inf", "-Inf", "NaN", ".5", "5.", "-0", "1E3", "1e+400", "1e-400", "0x1A", "007"]


def _strings(shape: Sequence[int], make: Callable[[], bytes]) -> Tensor:
    elements = np.array([make() for _ in range(math.prod(shape))], object)
    return Tensor.of("string", elements.reshape(shape))


def _line(draw: Draw) -> bytes:
    return b"".join(draw.pick(PIECES) for _ in range(draw.between(0, 7)))


@generates("StringSplit", ["string"])
def split(draw: Draw) -> list[Tensor]:
    draw.attr("sep", ["", "", " ", ",", "::", "ab", "ö"], default="")
    draw.attr("maxsplit", [-1, -1, -1, 0, 1, 2], default=-1)
    return [_strings([draw.size()], lambda: _line(draw))]


@generates("StringLower", ["string"])
def lower(draw: Draw) -> list[Tensor]:
    return [_strings(draw.shape(0, 2, largest=3), lambda: _line(draw))]


@generates("StringToHashBucketFast", ["string"])
def hashes(draw: Draw) -> list[Tensor]:
    draw.attr("num_buckets", [1, 7, 1000, 2**20, 2**40 + 1, 2**63 - 1])
    # The fingerprint has a formula for each of several ranges of length.
    longest = draw.pick([20, 70, 150])
    return [_strings(draw.shape(0, 2, 3), lambda: draw.random.bytes(draw.between(0, longest)))]


@generates("StringToNumber", NUMBER_DTYPES)
def parse(draw: Draw) -> list[Tensor]:
    draw.attr("out_type", [draw.dtype], default="float32")

    def spelling() -> bytes:
        text = str(draw.extremes().array[()])
        if draw.dtype not in INTEGERS and draw.chance(0.3):
            text = draw.pick([*ODD_FLOATS, f"{draw.random.normal():.15f}e{draw.between(-50, 50)}"])
        return draw.pick(["{}", "{}", "{}", " {}", "{} \t"]).format(text).encode()

    return [_strings(draw.shape(0, 2, largest=3), spelling)]


@generates("AsString", INTEGERS)
def spell(draw: Draw) -> list[Tensor]:
    return [draw.extremes(*draw.shape(0, 2))]


@generates("LogUniformCandidateSampler", ["int64"])
def candidates(draw: Draw) -> list[Tensor]:
    # Two seeds of 0 would ask for a stream that cannot be repeated.
    draw.attr("seed", [draw.between(1, 99), draw.between(-(2**63), -1)])
    draw.attr("seed2", [0, draw.between(-(2**63), 2**63 - 1)], default=0)
    classes = draw.attr("range_max", [1, 5, 12, 1000, 10**6, 2**40])
    draw.attr("num_sampled", range(1, min(classes, 12) + 1 if draw.flag("unique", True) else 13))
    return [int64(draw.random.integers(classes, size=[draw.size(3), draw.between(1, 3)]))]
