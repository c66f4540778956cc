"""Each peer's best ordinary use: operands converted beforehand, results allocated in the call."""

import importlib.metadata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import torch

import mkl_peer
from inputs import Array


@dataclass(frozen=True)
class Peer:
    call: Callable[[], Any]
    # The compared outputs, from what the call returns. This is not timed.
    outputs: Callable[[Any], Sequence[Any]] = lambda result: [result]


Peers = dict[str, Peer]


def set_threads(threads: int) -> None:
    mkl_peer.mkl().MKL_Set_Num_Threads(threads)
    torch.set_num_threads(threads)
    tf.config.threading.set_intra_op_parallelism_threads(threads)


def versions() -> str:
    names = ("mkl", "torch", "scipy", "tensorflow-cpu")
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)


def tensorflow(op: str, compared: int = 1, /, **arguments: Any) -> Peer:
    """A raw operator, with the arrays among `arguments` as tensors, and its first outputs."""

    def as_tensors(argument: Any) -> Any:
        return tf.constant(argument) if isinstance(argument, np.ndarray) else argument

    converted = {
        name: tf.nest.map_structure(as_tensors, given) for name, given in arguments.items()
    }
    function = getattr(tf.raw_ops, op)
    return Peer(lambda: function(**converted), lambda result: tf.nest.flatten(result)[:compared])


def torch_csr(matrix: scipy.sparse.csr_array) -> Any:
    parts = (torch.from_numpy(part) for part in (matrix.indptr, matrix.indices, matrix.data))
    return torch.sparse_csr_tensor(*parts, size=matrix.shape, check_invariants=False)


def torch_coo(indices: Array, values: Array, shape: Array) -> Any:
    parts = torch.from_numpy(indices.T.copy()), torch.from_numpy(values)
    return torch.sparse_coo_tensor(*parts, size=shape.tolist(), check_invariants=False)


def coo_parts(tensor: Any) -> list[Any]:
    """Of a PyTorch COO tensor."""
    return [tensor.coalesce().indices().T, tensor.coalesce().values()]


def csr_parts(matrix: Any) -> list[Array]:
    """Of a SciPy or PyTorch CSR matrix, with its columns sorted."""
    if not scipy.sparse.issparse(matrix):
        parts = matrix.values(), matrix.col_indices(), matrix.crow_indices()
        matrix = scipy.sparse.csr_array(tuple(part.numpy() for part in parts), tuple(matrix.shape))
    matrix = matrix.sorted_indices()
    return [matrix.indptr, matrix.indices, matrix.data]
