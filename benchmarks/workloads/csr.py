"""The rows on CSR matrices."""

import numpy as np
from scipy.sparse import csr_array

from inputs import Array, batch_of_one, dense, seeded
from peers.form import Task
from workloads.workload import RowLoads, Workload, one_node

RESULT = ("y_row_pointers", "y_col_indices", "y_values")


def parts_of(matrix: csr_array) -> dict[str, Array]:
    parts = {"indptr": matrix.indptr, "indices": matrix.indices, "values": matrix.data}
    return parts | {"dense_shape": np.array(matrix.shape, np.int32)}


def product(matrix: csr_array, width: int, constant: bool = False) -> Workload:
    x = dense(seeded(), matrix.shape[1], width)
    op, operand = ("CSRMV", {"dense_tensor": x}) if width == 1 else ("CSRMM", {"dense": x})
    parts = parts_of(matrix)
    return Workload(
        one_node(op, operand, constants=parts) if constant else one_node(op, parts | operand),
        ["output"],
        Task("csr_product", matrix, x, constant),
        matrix.nnz,
        magnitude=abs if matrix.data.min() >= 0 else lambda _: abs(matrix) @ x,
        gather=RowLoads(x, matrix.indices),
    )


def square(matrix: csr_array) -> Workload:
    operands = batch_of_one("x1", matrix) | batch_of_one("x2", matrix)
    products = int(np.diff(matrix.indptr)[matrix.indices].sum())
    model = one_node("SparseMatrixSparseMatMul", operands)
    return Workload(model, RESULT, Task("square", matrix), products)


def transpose(matrix: csr_array) -> Workload:
    model = one_node("SparseMatrixTranspose", batch_of_one("x", matrix))
    return Workload(model, RESULT, Task("transpose", matrix), matrix.nnz)


def add(a: csr_array, b: csr_array) -> Workload:
    one = np.array(1, np.float32)
    operands = batch_of_one("x1", a) | batch_of_one("x2", b) | {"alpha": one, "beta": one}
    model = one_node("SparseMatrixAdd", operands)
    return Workload(model, RESULT, Task("csr_add", a, b), a.nnz + b.nnz)
