"""Intel MKL's sparse products, through its C interface."""

import ctypes
import functools
import sys
from collections.abc import Callable
from pathlib import Path

import scipy.sparse

from inputs import Array, aligned_empty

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


def product(matrix: scipy.sparse.csr_array, dense: Array) -> Callable[[], Array]:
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
