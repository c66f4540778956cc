"""Inputs of the operators on sets, categorical features and text."""

import numpy as np

from ..cases import Value
from ..tensor import REAL, SIGNED, Tensor
from .draw import Draw, generates, int64, sorted_by_row

SET_DTYPES = (*SIGNED, "uint8", "uint16", "string")
SET_OPERATIONS = ("a-b", "b-a", "intersection", "union", "Union", "A-B")


@generates("DenseToDenseSetOperation", SET_DTYPES)
def dense_sets(draw: Draw) -> list[Tensor]:
    draw.attr("set_operation", SET_OPERATIONS, default="a-b")
    draw.flag("validate_indices", default=True)
    groups = draw.shape(1, 2, largest=3)
    return [draw.values(*groups, draw.size(5)) for _ in range(2)]


@generates("DenseToSparseSetOperation", SET_DTYPES)
def sparse_sets(draw: Draw) -> list[Tensor]:
    draw.attr("set_operation", SET_OPERATIONS)
    canonical = draw.flag("validate_indices", default=True)
    groups = draw.shape(1, 2, largest=3)
    return [draw.values(*groups, draw.size(5)), *draw.coo([*groups, draw.size(9)], canonical)]


@generates("ListDiff", (*REAL, "string"))
def list_difference(draw: Draw) -> list[Tensor]:
    draw.attr("out_idx", ["int32", "int64"], default="int32")
    pool = draw.values(6).array
    return [Tensor.of(draw.dtype, pool[draw.ids(draw.size(most), 6)]) for most in (10, 4)]


@generates("SparseCountSparseOutput", ("int32", "int64", "float32", "float64"))
def count(draw: Draw) -> list[Tensor]:
    draw.flag("binary_output")
    draw.attr("minlength", [-1, -1, 0, 3, 9], default=-1)
    draw.attr("maxlength", [-1, -1, -1, 0, 3, 9], default=-1)
    indices, weights, shape = draw.coo(draw.shape(1, 3))
    bins = draw.index(draw.ids(indices.shape[0], 6))
    return [indices, bins, shape, draw.pick([weights, draw.values(0)])]


@generates("SparseCross", ("int64", "string"))
def cross(draw: Draw) -> list[Value]:
    draw.attrs |= {"hashed_output": draw.dtype == "int64", "out_type": draw.dtype}
    draw.attr("hash_key", [0, draw.between(-(2**63), 2**63 - 1), draw.between(0, 2**40)])
    draw.attr("num_buckets", [0, 0, 7, 1000, 2**40], default=0)
    dtypes = draw.pick([["int64"], ["string"], ["int64", "string"]])

    def features(*shape: int) -> Tensor:
        tensor = draw.values(*shape, dtype=draw.pick(dtypes))
        if tensor.dtype == "string" and tensor.array.size and draw.dtype == "int64":
            # The fingerprint has a formula for each of several ranges of length.
            tensor.array.flat[0] = draw.random.bytes(draw.between(0, draw.pick([20, 70, 150])))
        return tensor

    batch = draw.size(3)
    shapes = [[batch, draw.size()] for _ in range(draw.between(0, 2))]
    indices = [sorted_by_row(draw.positions(shape, most=5)) for shape in shapes]
    return [
        [int64(rows) for rows in indices],
        [features(len(rows)) for rows in indices],
        [int64(shape) for shape in shapes],
        [features(batch, draw.size(2)) for _ in range(draw.between(0, 2))],
    ]


@generates("SkipGramGenerateCandidates", ("int16", "int32", "int64", "string"))
def skip_grams(draw: Draw) -> list[Tensor]:
    # Two seeds of 0 would ask for a stream that cannot be repeated.
    draw.attr("seed", [draw.between(1, 99), draw.between(-(2**63), -1)])
    draw.attr("seed2", [0, draw.between(-(2**63), 2**63 - 1)], default=0)
    length, fewest = draw.size(12), draw.between(0, 2)
    most = fewest + draw.pick([0, 1, 2, 2, 5])
    start = draw.between(0, length + 1 if draw.chance(0.2) else length // 3)
    limit = draw.pick([-1, draw.size(12)])
    scalars = [Tensor.of("int32", number) for number in (fewest, most, start, limit)]
    tokens = draw.values(length)
    if draw.dtype != "string":
        tokens = Tensor.of(draw.dtype, np.arange(length) - 3)
    return [tokens, *scalars, Tensor.of("bool", draw.chance())]
