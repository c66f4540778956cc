"""Each peer's best ordinary use: operands converted beforehand, results allocated in the call."""

import ctypes
import functools
import importlib.metadata
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse

from inputs import Array, Bags, aligned_empty

Peers = dict[str, Callable[[], Array]]

# From mkl_spblas.h.
ZERO_BASED = 0
NON_TRANSPOSE = 10
GENERAL = 20
ROW_MAJOR = 101


class MatrixDescription(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


@functools.cache
def mkl() -> ctypes.CDLL:
    return ctypes.CDLL(str(min(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))


def call_mkl(function: str, *arguments: object) -> None:
    status = getattr(mkl(), function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} returned {status}")


def address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def set_threads(threads: int) -> None:
    import torch

    mkl().MKL_Set_Num_Threads(threads)
    torch.set_num_threads(threads)


def versions() -> str:
    names = ("mkl", "torch", "scipy")
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)


def mkl_product(matrix: scipy.sparse.csr_array, dense: Array) -> Callable[[], Array]:
    """Without MKL's analysis step, since Sporadic is fed its matrix on every run too."""
    handle = ctypes.c_void_p()
    parts = map(address, (matrix.indptr, matrix.indptr[1:], matrix.indices, matrix.data))
    call_mkl("mkl_sparse_s_create_csr", ctypes.byref(handle), ZERO_BASED, *matrix.shape, *parts)
    start = (NON_TRANSPOSE, ctypes.c_float(1), handle, MatrixDescription(GENERAL, 0, 0))
    x, zero, width = address(dense), ctypes.c_float(0), dense.shape[1]

    def multiply() -> Array:
        result = aligned_empty(matrix.shape[0], width)
        y = address(result)
        if width == 1:
            call_mkl("mkl_sparse_s_mv", *start, x, zero, y)
        else:
            call_mkl("mkl_sparse_s_mm", *start, ROW_MAJOR, x, width, width, zero, y, width)
        return result

    return multiply


def product_peers(matrix: scipy.sparse.csr_array, dense: Array) -> Peers:
    import torch

    parts = (torch.from_numpy(part) for part in (matrix.indptr, matrix.indices, matrix.data))
    sparse = torch.sparse_csr_tensor(*parts, size=matrix.shape, check_invariants=False)
    operand = torch.from_numpy(dense[:, 0] if dense.shape[1] == 1 else dense)
    return {
        "MKL": mkl_product(matrix, dense),
        "PyTorch": lambda: (sparse @ operand).numpy(),
        "SciPy": lambda: matrix @ dense,
    }


def embedding_peers(bags: Bags) -> Peers:
    import torch

    offsets = np.concatenate([[0], np.cumsum(bags.lengths)]).astype(np.int32)
    operands = map(torch.from_numpy, (bags.ids, bags.table, offsets))
    pool = functools.partial(torch.nn.functional.embedding_bag, *operands, include_last_offset=True)
    lengths = torch.from_numpy(bags.lengths.astype(np.float32)[:, None])
    return {
        "PyTorch": lambda: pool(mode="mean").numpy(),
        # Only the sum takes PyTorch's fastest path.
        "PyTorch (sum, then divide)": lambda: pool(mode="sum").div_(lengths).numpy(),
    }
