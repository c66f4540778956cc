"""The tensors of SciPy and PyTorch that are more than a buffer."""

import sys
from typing import Any

import numpy as np

from sporadic._error import Error
from sporadic._sparse import Coo, Csr

# Without a library loaded there is none of its tensors, so the package depends on neither.


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def plain_torch(tensor: Any) -> Any:
    """Its numbers as they read. DLPack refuses a parameter, and drops what is pending."""
    if tensor._is_zerotensor():  # Autograd makes such zeros, which have no memory.
        return sys.modules["torch"].zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return tensor.detach().resolve_conj().resolve_neg()


def torch_tensor(array: Any) -> Any:
    """It shares the array's memory, if that may be written."""
    torch = sys.modules["torch"]
    array = np.require(array, requirements="W")
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def is_foreign_sparse(value: Any) -> bool:
    if is_torch(value):
        return str(value.layout).startswith("torch.sparse")
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def from_foreign_sparse(tensor: Any, layout: str | None = None) -> Coo[Any] | Csr[Any]:
    """Without a layout, COO stays so and the rest become CSR."""
    return _from_torch(tensor.detach(), layout) if is_torch(tensor) else _from_scipy(tensor, layout)


def _from_scipy(matrix: Any, layout: str | None) -> Coo[Any] | Csr[Any]:
    """Its entries in their stored order."""
    if (layout or matrix.format) == "coo":
        matrix = matrix.tocoo(copy=False)
        return Coo(np.stack(matrix.coords, axis=1, dtype=np.int64), matrix.data, matrix.shape)
    if matrix.ndim != 2:
        raise Error(f"got the dense shape {list(matrix.shape)}; expected a matrix")
    matrix = matrix.tocsr(copy=False)
    return Csr(matrix.indptr, matrix.indices, matrix.data, matrix.shape)


def _from_torch(tensor: Any, layout: str | None) -> Coo[Any] | Csr[Any]:
    if not tensor.is_cpu:
        raise Error(f"the tensor is on the device {tensor.device}; move it to the host")
    own = str(tensor.layout).removeprefix("torch.sparse_")
    shape = tuple(tensor.shape)
    if own == "csr" and layout != "coo" and tensor.dense_dim() == 0 and len(shape) == 2:
        return Csr(tensor.crow_indices(), tensor.col_indices(), tensor.values(), shape)

    entries = tensor.to_sparse_coo().coalesce()  # To PyTorch, duplicates stand for their sum.
    values = entries.values()
    indices = _with_dense_dims(entries.indices().numpy().T, tuple(values.shape[1:]))
    if (layout or own) == "coo":
        return Coo(indices, values.reshape(-1), shape)
    return _compressed(indices, values.reshape(-1), shape)


def _with_dense_dims(indices: Any, dims: tuple[int, ...]) -> Any:
    """The position of each number, where an entry is a dense block."""
    if not dims:
        return indices
    within = np.indices(dims).reshape(len(dims), -1).T
    return np.hstack([indices.repeat(len(within), axis=0), np.tile(within, (len(indices), 1))])


def _compressed(indices: Any, values: Any, shape: tuple[int, ...]) -> Csr[Any]:
    """For `indices` in row-major order."""
    if len(shape) not in (2, 3):
        raise Error(f"got the dense shape {list(shape)}; expected a matrix or a batch of them")
    matrices, rows = (1, shape[0]) if len(shape) == 2 else shape[:2]
    stacked = np.ravel_multi_index(indices[:, :-1].T, shape[:-1])
    pointers = np.searchsorted(stacked, np.arange(matrices)[:, None] * rows + np.arange(rows + 1))
    starts = np.append(pointers[:, 0], len(indices)) if len(shape) == 3 else None
    return Csr((pointers - pointers[:, :1]).ravel(), indices[:, -1], values, shape, starts)
