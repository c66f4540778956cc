"""The rows on COO tensors."""

import numpy as np
from scipy.sparse import csr_array

from inputs import Coo, as_coo, dense, seeded
from peers.form import Task
from workloads.workload import RowLoads, Workload, one_node


def product(matrix: csr_array, width: int) -> Workload:
    a, x = as_coo(matrix), dense(seeded(), matrix.shape[1], width)
    operands = a.named("indices", "values", "sparse_shape") | {"dense": x}
    model, gather = one_node("SparseTensorDenseMatmul", operands), RowLoads(x, matrix.indices)
    return Workload(model, ["output"], Task("coo_product", a, x), matrix.nnz, gather=gather)


def add(first: csr_array, second: csr_array) -> Workload:
    a, b = as_coo(first), as_coo(second)
    operands = a.prefixed("x1") | b.prefixed("x2") | {"thresh": np.array(0, np.float32)}
    model, compared = one_node("SparseAdd", operands), ["sum_indices", "sum_values"]
    return Workload(model, compared, Task("coo_add", a, b), first.nnz + second.nnz)


def reorder(matrix: csr_array) -> Workload:
    indices, values, shape = as_coo(matrix)
    order = seeded().permutation(values.size)
    x = Coo(indices[order], values[order], shape)
    model = one_node("SparseReorder", x._asdict())
    return Workload(model, ["y_indices", "y_values"], Task("reorder", x), matrix.nnz)


def softmax(matrix: csr_array) -> Workload:
    x = as_coo(matrix)
    model = one_node("SparseSoftmax", x._asdict())
    return Workload(model, ["output"], Task("softmax", x), matrix.nnz)


def fill_empty_rows(matrix: csr_array) -> Workload:
    operands = as_coo(matrix).named("indices", "values", "dense_shape")
    operands["default_value"] = np.array(1, np.float32)
    model = one_node("SparseFillEmptyRows", operands)
    return Workload(model, list(model.graph.outputs), Task("fill_empty_rows", operands), matrix.nnz)
