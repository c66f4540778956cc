"""The rows on COO tensors."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

import inputs
from inputs import Array
from peers import Peer, coo_parts, tensorflow, torch_coo
from workloads.workload import Workload, seeded


class Coo(NamedTuple):
    indices: Array
    values: Array
    shape: Array

    def named(self, *names: str) -> dict[str, Array]:
        return dict(zip(names, self, strict=True))

    def prefixed(self, prefix: str) -> dict[str, Array]:
        return self.named(*(f"{prefix}_{part}" for part in self._fields))


def as_coo(matrix: csr_array) -> Coo:
    indices = np.stack(matrix.tocoo().coords, axis=1).astype(np.int64)
    return Coo(indices, matrix.data, np.array(matrix.shape, np.int64))


def product(matrix: csr_array, width: int) -> Workload:
    a, x = as_coo(matrix), inputs.dense(seeded(), matrix.shape[1], width)
    sparse, operand, triples = torch_coo(*a).coalesce(), torch.from_numpy(x), matrix.tocoo()
    return Workload(
        "SparseTensorDenseMatmul",
        a.named("indices", "values", "sparse_shape") | {"dense": x},
        ["output"],
        {
            "TensorFlow": tensorflow("SparseTensorDenseMatMul", **a.prefixed("a"), b=x),
            "PyTorch": Peer(lambda: sparse @ operand),
            "SciPy": Peer(lambda: triples @ x),
        },
        gathered=("dense", matrix.indices),
    )


def add(first: csr_array, second: csr_array) -> Workload:
    a, b = as_coo(first), as_coo(second)
    thresh = {"thresh": np.array(0, np.float32)}
    sparse_a, sparse_b = torch_coo(*a).coalesce(), torch_coo(*b).coalesce()
    return Workload(
        "SparseAdd",
        a.prefixed("x1") | b.prefixed("x2") | thresh,
        ["sum_indices", "sum_values"],
        {
            "TensorFlow": tensorflow(
                "SparseAdd", 2, **a.prefixed("a"), **b.prefixed("b"), **thresh
            ),
            "PyTorch": Peer(lambda: sparse_a + sparse_b, coo_parts),
        },
    )


def reorder(matrix: csr_array) -> Workload:
    indices, values, shape = as_coo(matrix)
    order = seeded().permutation(values.size)
    x = Coo(indices[order], values[order], shape)
    sparse = torch_coo(*x)
    return Workload(
        "SparseReorder",
        x._asdict(),
        ["y_indices", "y_values"],
        {
            "TensorFlow": tensorflow("SparseReorder", 2, **x.prefixed("input")),
            "PyTorch": Peer(sparse.coalesce, coo_parts),
        },
    )


def softmax(matrix: csr_array) -> Workload:
    x = as_coo(matrix)
    sparse = torch_coo(*x).coalesce()
    return Workload(
        "SparseSoftmax",
        x._asdict(),
        ["output"],
        {
            "TensorFlow": tensorflow("SparseSoftmax", **x.prefixed("sp")),
            "PyTorch": Peer(lambda: torch.sparse.softmax(sparse, 1), lambda y: coo_parts(y)[1:]),
        },
    )


def fill_empty_rows(matrix: csr_array) -> Workload:
    arguments = as_coo(matrix).named("indices", "values", "dense_shape")
    arguments["default_value"] = np.array(1, np.float32)
    return Workload(
        "SparseFillEmptyRows",
        arguments,
        ["output_indices", "output_values", "empty_row_indicator", "reverse_index_map"],
        {"TensorFlow": tensorflow("SparseFillEmptyRows", 4, **arguments)},
    )
