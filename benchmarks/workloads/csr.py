"""The rows on CSR matrices."""

import numpy as np
import torch
from scipy.sparse import csr_array

import inputs
import mkl_peer
from peers import Peer, csr_parts, torch_csr
from workloads.workload import Workload, seeded

RESULT = ("y_row_pointers", "y_col_indices", "y_values")


def batch_of_one(prefix: str, matrix: csr_array) -> dict[str, inputs.Array]:
    return {
        f"{prefix}_dense_shape": np.array(matrix.shape, np.int32),
        f"{prefix}_batch_pointers": np.array([0, matrix.nnz], np.int32),
        f"{prefix}_row_pointers": matrix.indptr,
        f"{prefix}_col_indices": matrix.indices,
        f"{prefix}_values": matrix.data,
    }


def product(matrix: csr_array, width: int) -> Workload:
    x = inputs.dense(seeded(), matrix.shape[1], width)
    op, dense = ("CSRMV", "dense_tensor") if width == 1 else ("CSRMM", "dense")
    sparse, operand = torch_csr(matrix), torch.from_numpy(x[:, 0] if width == 1 else x)
    parts = {"indptr": matrix.indptr, "indices": matrix.indices, "values": matrix.data}
    return Workload(
        op,
        parts | {"dense_shape": np.array(matrix.shape, np.int32), dense: x},
        ["output"],
        {
            "MKL": Peer(mkl_peer.product(matrix, x)),
            "PyTorch": Peer(lambda: sparse @ operand),
            "SciPy": Peer(lambda: matrix @ x),
        },
        magnitude=abs(matrix) @ x,
        gathered=(dense, matrix.indices),
    )


def square(matrix: csr_array) -> Workload:
    sparse = torch_csr(matrix)
    return Workload(
        "SparseMatrixSparseMatMul",
        batch_of_one("x1", matrix) | batch_of_one("x2", matrix),
        RESULT,
        {
            "SciPy (unsorted)": Peer(lambda: matrix @ matrix, csr_parts),
            "PyTorch": Peer(lambda: sparse @ sparse, csr_parts),
        },
    )


def transpose(matrix: csr_array) -> Workload:
    sparse = torch_csr(matrix)
    return Workload(
        "SparseMatrixTranspose",
        batch_of_one("x", matrix),
        RESULT,
        {
            "SciPy": Peer(lambda: matrix.T.tocsr(), csr_parts),
            "PyTorch": Peer(lambda: sparse.t().to_sparse_csr(), csr_parts),
        },
    )


def add(a: csr_array, b: csr_array) -> Workload:
    one = np.array(1, np.float32)
    sparse_a, sparse_b = torch_csr(a), torch_csr(b)
    return Workload(
        "SparseMatrixAdd",
        batch_of_one("x1", a) | batch_of_one("x2", b) | {"alpha": one, "beta": one},
        RESULT,
        {
            "SciPy": Peer(lambda: a + b, csr_parts),
            "PyTorch": Peer(lambda: sparse_a + sparse_b, csr_parts),
        },
    )
