"""Inputs of the operators on coordinate-format tensors."""

import math

import numpy as np

from ..cases import Value
from ..tensor import ALL, COMPLEX, FIELD, FLOATS, INTEGERS, NUMERIC, REAL, SIGNED, Tensor
from .draw import Draw, generates, int64

IEEE = ("float16", "float32", "float64")


@generates("SparseReorder", ALL)
def reorder(draw: Draw) -> list[Tensor]:
    return draw.coo(draw.shape(1, 5, largest=draw.pick([3, 4, 2**40])))


@generates("SparseReshape", ["int64"])
def reshape(draw: Draw) -> list[Tensor]:
    factors = draw.shape(0, 5, largest=draw.pick([4, 4000]))

    def regroup() -> list[int]:
        rank = draw.between(0 if math.prod(factors) == 1 else 1, 4)
        dims = draw.ids(len(factors), rank)
        return [math.prod(np.compress(dims == dim, factors).tolist()) for dim in range(rank)]

    shape, new_shape = regroup(), regroup()
    if new_shape and draw.chance():
        dim = draw.between(0, len(new_shape) - 1)
        if all(new_shape[:dim] + new_shape[dim + 1 :]):
            new_shape[dim] = -1
    return [int64(draw.positions(shape)), int64(shape), int64(new_shape)]


@generates("SparseConcat", ALL)
def concat(draw: Draw) -> list[Value]:
    shape, shape_dtype = draw.shape(1, 3), draw.index_dtype()
    dim = draw.attr("concat_dim", range(-len(shape), len(shape)), default=0)
    parts = []
    for _ in range(draw.between(2, 3)):
        shape[dim] = draw.size()
        parts.append([*draw.coo(shape)[:2], Tensor.of(shape_dtype, shape)])
    return [list(column) for column in zip(*parts, strict=True)]


@generates("SparseSplit", ALL)
def split(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3)
    dim = draw.between(-len(shape), len(shape) - 1)
    shape[dim] = draw.between(1, 9)
    draw.attr("num_split", range(1, min(shape[dim], 4) + 1), default=1)
    return [int64(dim if draw.chance() else [dim]), *draw.coo(shape)]


@generates("SparseSlice", ALL)
def slice_(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3, largest=5)
    start = [draw.between(0, dim + 1 if draw.chance(0.15) else dim // 2) for dim in shape]
    return [*draw.coo(shape), int64(start), int64([draw.size(7) for _ in shape])]


@generates("SparseSliceGrad", (*NUMERIC, "bool"))
def slice_gradient(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3, largest=5)
    indices, start = draw.positions(shape), draw.ids(len(shape), 2)
    kept = indices[(indices >= start).all(axis=1) & (draw.random.random(len(indices)) < 0.8)]
    return [draw.values(len(kept)), int64(indices), int64(start), int64(kept - start)]


@generates("SparseFillEmptyRows", ALL)
def fill_empty_rows(draw: Draw) -> list[Tensor]:
    rows = draw.size(7)
    others = [max(dim, min(rows, 1)) for dim in draw.shape(0, 2)]
    return [*draw.coo([rows, *others]), draw.values()]


@generates("SparseFillEmptyRowsGrad", (*NUMERIC, "bool"))
def fill_empty_rows_gradient(draw: Draw) -> list[Tensor]:
    count = draw.size(8)
    return [int64(draw.positions([count]).ravel()), draw.values(count)]


@generates("SparseToDense", ALL)
def to_dense(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3)
    return [*draw.coo(shape, index_dtype=draw.index_dtype())[:2], int64(shape)]


@generates("SparseToDenseV2", ALL)
def to_dense_with_default(draw: Draw) -> list[Tensor]:
    canonical = draw.flag("validate_indices", default=True)
    indices, values, shape = draw.coo(draw.shape(1, 3), canonical, draw.index_dtype())
    if shape.shape == (1,) and draw.chance(0.7):
        indices = Tensor.of(indices.dtype, indices.array.squeeze())
    return [indices, shape, draw.values() if draw.chance(0.3) else values, draw.values()]


@generates("SparseSparseMinimum", REAL)
@generates("SparseSparseMaximum", REAL)
def extremum(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3)
    return draw.coo(shape, canonical=True) + draw.coo(shape, canonical=True)


@generates("SparseAdd", SIGNED + FIELD)
def add(draw: Draw) -> list[Value]:
    real = {"complex64": "float32", "complex128": "float64"}.get(draw.dtype, draw.dtype)
    # No sum of the values drawn is so near a threshold that rounding could decide.
    thresholds = [0, 0, -1, 3, 8] if real in SIGNED else [0, 0, -1, 1.005, 2.505]
    return [*extremum(draw), Tensor.of(real, draw.pick(thresholds))]


@generates("SparseAddGrad", SIGNED + FIELD)
def add_gradient(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3)
    first, second, strays = (draw.positions(shape, canonical=True) for _ in range(3))
    union = np.unique(np.vstack([first, second, strays[: draw.pick([0, 0, 2])]]), axis=0)
    kept = union[draw.random.random(len(union)) < 0.8]
    return [draw.values(len(kept)), int64(first), int64(second), int64(kept)]


@generates("SparseDenseCwiseAdd", NUMERIC)
@generates("SparseDenseCwiseMul", NUMERIC)
@generates("SparseDenseCwiseDiv", NUMERIC)
def with_dense(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 3)
    dense = draw.divisors if draw.op.endswith("Div") else draw.values
    return [*draw.coo(shape), dense(*draw.broadcasting_to(shape))]


@generates("SparseTensorDenseAdd", NUMERIC)
def dense_add(draw: Draw) -> list[Tensor]:
    shape = draw.shape(1, 4, largest=3)
    return [*draw.coo(shape, index_dtype=draw.index_dtype()), draw.values(*shape)]


@generates("SparseSoftmax", IEEE)
def softmax(draw: Draw) -> list[Tensor]:
    return draw.coo(draw.shape(2, 4, largest=3))


@generates("SparseTensorDenseMatmul", ("int32", "int64", *FLOATS, *COMPLEX))
def matmul(draw: Draw) -> list[Tensor]:
    height, inner, width = draw.shape(3, 3)
    sparse = [inner, height] if draw.flag("adjoint_st") else [height, inner]
    dense = [width, inner] if draw.flag("adjoint_dt") else [inner, width]
    entries = draw.coo(sparse, index_dtype=draw.index_dtype())[:2]
    return [*entries, int64(sparse), draw.values(*dense)]


def _scale(draw: Draw, dtype: str) -> Tensor:
    return Tensor.of(dtype, np.full(draw.pick([(), (1,)]), draw.between(0, 3)))


@generates("SparseAddmm", (*INTEGERS, "float32", "float64"))
def addmm(draw: Draw) -> list[Tensor]:
    height, inner, width = draw.shape(3, 3)
    return [
        *draw.coo([height, inner], index_dtype=draw.index_dtype()),
        draw.values(inner, width),
        draw.values(height, width),
        _scale(draw, draw.dtype),
        _scale(draw, draw.dtype),
    ]


@generates("Sspaddmm", INTEGERS + IEEE)
def sparse_addmm(draw: Draw) -> list[Tensor]:
    height, inner, width = draw.shape(3, 3)
    inputs = []
    for shape in [height, width], [height, inner]:
        indices, values, dims = draw.coo(shape, index_dtype=draw.index_dtype())
        inputs += [Tensor.of(indices.dtype, indices.array.T), values, dims]
    alpha, beta = (_scale(draw, draw.pick([draw.dtype, draw.pick(INTEGERS)])) for _ in range(2))
    return [*inputs, draw.values(inner, width), alpha, beta]
