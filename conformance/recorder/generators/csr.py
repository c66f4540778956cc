"""Inputs of the operators on plain and batched CSR matrices."""

from collections.abc import Sequence

import numpy as np

from ..batched_csr import compress, pointers
from ..tensor import FIELD, FLOATS, NUMERIC, SIGNED, Array, Tensor
from .draw import Draw, generates, sorted_by_row

NOT_BFLOAT16 = tuple(dtype for dtype in NUMERIC if dtype != "bfloat16")


def _plain(draw: Draw, shape: Sequence[int]) -> list[Tensor]:
    rows, columns = sorted_by_row(draw.positions(shape[:2])).T
    values = draw.values(len(rows), *shape[2:])
    return [draw.index(pointers(rows, shape[0])), draw.index(columns), values, draw.index(shape)]


def _plain_shape(draw: Draw) -> list[int]:
    return draw.shape(2, 2) + draw.shape(0, draw.pick([0, 2]), largest=2)


def _batched(draw: Draw, shape: Sequence[int], indices: Array | None = None) -> list[Tensor]:
    indices = sorted_by_row(draw.positions(shape, most=12) if indices is None else indices)
    return [*map(draw.index, compress(indices, shape)), draw.values(len(indices))]


def _batch(draw: Draw) -> list[int]:
    return draw.shape(0, 1, largest=3)


def _operand_dims(draw: Draw, name: str, rows: int, columns: int) -> list[int]:
    """Picks how an operand of a product is turned. Returns its dims before that."""
    turn = draw.pick(["", "transpose", "adjoint"])
    if turn:
        draw.attrs[f"{turn}_{name}"] = True
    return [columns, rows] if turn else [rows, columns]


@generates("CSRReduceSum", NUMERIC)
def reduce_sum(draw: Draw) -> list[Tensor]:
    shape = _plain_shape(draw)
    return [*_plain(draw, shape), draw.index(draw.pick([1, 1 - len(shape)]))]


@generates("CSRMV", (*FLOATS, "complex64", "complex128", "int32"))
@generates("CSRMM", (*FLOATS, "complex64", "complex128", "int32"))
def plain_product(draw: Draw) -> list[Tensor]:
    shape = draw.shape(2, 2)
    return [*_plain(draw, shape), draw.values(shape[1], 1 if draw.op == "CSRMV" else draw.size())]


@generates("CSRMul", NUMERIC)
@generates("CSRDiv", NUMERIC)
def plain_elementwise(draw: Draw) -> list[Tensor]:
    shape = _plain_shape(draw)
    dense = draw.divisors if draw.op == "CSRDiv" and draw.dtype not in FLOATS else draw.values
    return [*_plain(draw, shape), dense(*draw.broadcasting_to(shape))]


@generates("CSRGather", (*NUMERIC, "bool"))
def gather(draw: Draw) -> list[Tensor]:
    shape = _plain_shape(draw)
    pattern = _plain(draw, shape)[:2]
    return [*pattern, draw.values(*shape), draw.index(draw.pick([shape, shape[:2]]))]


@generates("CSR2COO", ("int32", "int64"))
@generates("COO2CSR", ("int32", "int64"))
def convert_rows(draw: Draw) -> list[Tensor]:
    height = draw.size(8)
    rows = np.sort(draw.positions([height], most=12).ravel())
    if draw.op == "COO2CSR":
        return [Tensor.of(draw.dtype, rows), draw.index(height)]
    return [Tensor.of(draw.dtype, pointers(rows, height)), draw.index(len(rows))]


@generates("DenseToCSRSparseMatrix", (*NOT_BFLOAT16, "bool"))
def from_dense(draw: Draw) -> list[Tensor]:
    shape = _batch(draw) + draw.shape(2, 2)
    return [draw.values(*shape), draw.index(draw.positions(shape))]


@generates("SparseTensorToCSRSparseMatrix", FIELD)
def from_coo(draw: Draw) -> list[Tensor]:
    shape = _batch(draw) + draw.shape(2, 2)
    return [*draw.coo(shape, index_dtype=draw.index_dtype())[:2], draw.index(shape)]


@generates("CSRSparseMatrixToSparseTensor", (*FIELD, "float16"))
@generates("CSRSparseMatrixToDense", (*FIELD, "float16"))
@generates("SparseMatrixNNZ", (*FIELD, *SIGNED, "float16", "bool", "uint8", "uint16"))
@generates("SparseMatrixSoftmax", ("float32", "float64"))
def one_matrix(draw: Draw) -> list[Tensor]:
    return _batched(draw, _batch(draw) + draw.shape(2, 2))


@generates("SparseMatrixTranspose", NOT_BFLOAT16)
def transpose(draw: Draw) -> list[Tensor]:
    draw.flag("conjugate")
    return _batched(draw, _batch(draw) + draw.shape(2, 2))


@generates("SparseMatrixMul", (*FIELD, "int16", "int32", "int64"))
def multiply(draw: Draw) -> list[Tensor]:
    shape = _batch(draw) + draw.shape(2, 2)
    return [*_batched(draw, shape), draw.values(*draw.broadcasting_to(shape))]


@generates("SparseMatrixAdd", (*FIELD, "int32"))
def add(draw: Draw) -> list[Tensor]:
    shape, scale = _batch(draw) + draw.shape(2, 2), draw.pick([(), (1,)])
    matrices = _batched(draw, shape) + _batched(draw, shape)
    return [*matrices, draw.values(*scale), draw.values(*scale)]


@generates("SparseMatrixMatMul", FIELD)
def dense_product(draw: Draw) -> list[Tensor]:
    batch, (height, inner, width) = _batch(draw), draw.shape(3, 3)
    draw.flag("transpose_output")
    draw.flag("conjugate_output")
    left, right = _operand_dims(draw, "x1", height, inner), _operand_dims(draw, "x2", inner, width)
    return [*_batched(draw, batch + left), draw.values(*batch, *right)]


@generates("SparseMatrixSparseMatMul", FIELD)
def sparse_product(draw: Draw) -> list[Tensor]:
    batch, (height, inner, width) = _batch(draw), draw.shape(3, 3)
    inputs = []
    for dims in _operand_dims(draw, "a", height, inner), _operand_dims(draw, "b", inner, width):
        inputs += _batched(draw, ([1] if batch and draw.chance(0.2) else batch) + dims)
    return inputs


@generates("SparseMatrixOrderingAMD", FIELD)
def ordering(draw: Draw) -> list[Tensor]:
    order = draw.size(draw.pick([8, 24]))
    shape = [*draw.shape(0, 1, largest=2), order, order]
    indices = draw.positions(shape, most=3 * order)
    if draw.chance(0.7):  # As a factorisation would see it: the diagonal, and entries below it.
        indices[:, -2:] = np.sort(indices[:, -2:])[:, ::-1]
        diagonal = np.argwhere(np.broadcast_to(np.eye(order), shape))
        indices = np.unique(np.vstack([indices, diagonal]), axis=0)
    return _batched(draw, shape, indices)
