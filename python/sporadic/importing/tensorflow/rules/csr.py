"""TensorFlow's CSR matrices, each of which is one opaque tensor there and five tensors here."""

from collections.abc import Sequence
from typing import Any

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import take
from sporadic.importing.nodes import Node, Tensor, Unsupported

from ..values import Opaque
from .table import RULES, Rule, rule

_PARTS = 5  # dense_shape, batch_pointers, row_pointers, col_indices and values.
_OPERAND_FLAGS = ("transpose_a", "transpose_b", "adjoint_a", "adjoint_b")


def _parts(matrix: Tensor) -> Sequence[Tensor]:
    if parts := matrix.made_by(Opaque.MATRIX):
        return parts
    raise Unsupported("its CSR matrix is not made by the function")


def _matrix(g: Draft, parts: Sequence[Tensor]) -> Tensor:
    return Tensor(Node(Opaque.MATRIX, g.name, parts), 0, "variant", ())


def _same(op: str, *takes: str, **renamed: str) -> None:
    names = {name: name for name in takes} | renamed

    def lower(g: Draft, *inputs: Tensor, **attrs: Any) -> Tensor | list[Tensor]:
        parts = [part for x in inputs for part in (_parts(x) if x.dtype == "variant" else [x])]
        results = g.apply(op, *parts, **{names[name]: value for name, value in attrs.items()})
        return _matrix(g, results) if len(results) == _PARTS else results

    RULES[op] = Rule(lower, names, ignores=["type"])  # It repeats the dtype of the values.


_same("DenseToCSRSparseMatrix")
_same("SparseTensorToCSRSparseMatrix")
_same("CSRSparseMatrixToDense")
_same("CSRSparseMatrixToSparseTensor")
_same("SparseMatrixAdd")
_same("SparseMatrixMul")
_same("SparseMatrixOrderingAMD")
_same("SparseMatrixSoftmax")
_same("SparseMatrixTranspose", "conjugate")
_same("SparseMatrixSparseMatMul", *_OPERAND_FLAGS)
_same(
    "SparseMatrixMatMul",
    "transpose_output",
    "conjugate_output",
    **{flag: flag.replace("_a", "_x1").replace("_b", "_x2") for flag in _OPERAND_FLAGS},
)


@rule("SparseMatrixNNZ")
def _count_entries(g: Draft, matrix: Tensor) -> Tensor:
    """TensorFlow gives a scalar for a single matrix."""
    shape = _parts(matrix)[0]
    batch_shape = g.StridedSlice(shape, [0], [-2], [1])
    return g.Reshape(g.SparseMatrixNNZ(*_parts(matrix)), batch_shape)


@rule("SparseMatrixZeros")
def _zeros(g: Draft, shape: Tensor, *, type: str) -> Tensor:
    indices = g.BroadcastTo(0, [0, g.size(shape)])
    return _matrix(
        g, g.apply("SparseTensorToCSRSparseMatrix", indices, g.constant([], type), shape)
    )


@rule("CSRSparseMatrixComponents")
def _components(g: Draft, matrix: Tensor, index: Tensor) -> list[Tensor]:
    shape, batch_pointers, row_pointers, columns, values = _parts(matrix)
    height = g.StridedSlice(shape, [-2], [-1], [1], shrink_axis_mask=1)
    pointers = take(g, g.Reshape(row_pointers, [-1, g.Add(height, 1)]), index)
    window = [take(g, batch_pointers, index)], [take(g, pointers, height)]
    narrow = [g.Cast(part, dtype="int32") for part in (pointers, g.Slice(columns, *window))]
    return [*narrow, g.Slice(values, *window)]
