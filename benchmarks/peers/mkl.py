"""Intel MKL's sparse BLAS, through its C interface."""

import ctypes
import sys
from collections.abc import Iterator
from ctypes import POINTER, byref, c_float, c_int, c_void_p
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from inputs import Array, Coo, aligned_empty
from peers.form import Form, csr_parts

MKL = ctypes.CDLL(str(min(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))

# From mkl_spblas.h.
ZERO_BASED = 0
NON_TRANSPOSE = 10
TRANSPOSE = 11
GENERAL = 20
ROW_MAJOR = 101

ZERO, ONE = c_float(0), c_float(1)
EXPECTED_CALLS = 100_000


class Description(ctypes.Structure):
    _fields_ = (("type", c_int), ("mode", c_int), ("diag", c_int))


class Matrix:
    """What `function` makes of its arguments, given the place for a handle as its last."""

    def __init__(self, function: str = "", *arguments: object) -> None:
        self.handle = c_void_p()
        self.borrowed: tuple[Array, ...] = ()
        if function:
            call(function, *arguments, byref(self.handle))

    @classmethod
    def csr(cls, matrix: csr_array) -> "Matrix":
        parts = matrix.indptr, matrix.indptr[1:], matrix.indices, matrix.data
        return cls.on(parts, "mkl_sparse_s_create_csr", *matrix.shape)

    @classmethod
    def coo(cls, matrix: Coo) -> "Matrix":
        parts = *matrix.indices.T.astype(np.int32, order="C"), matrix.values
        return cls.on(parts, "mkl_sparse_s_create_coo", *matrix.shape.tolist(), matrix.values.size)

    @classmethod
    def on(cls, parts: tuple[Array, ...], function: str, *sizes: int) -> "Matrix":
        made = cls()
        made.borrowed = parts
        call(function, byref(made.handle), ZERO_BASED, *sizes, *map(address, parts))
        return made

    def __del__(self) -> None:
        MKL.mkl_sparse_destroy(self.handle)

    def parts(self) -> list[Array]:
        base, rows, columns = c_int(), c_int(), c_int()
        starts, ends, indices = (POINTER(c_int)() for _ in range(3))
        values = POINTER(c_float)()
        places = base, rows, columns, starts, ends, indices, values
        call("mkl_sparse_s_export_csr", self.handle, *map(byref, places))
        indptr = np.append(0, np.ctypeslib.as_array(ends, [rows.value]))
        entries = (np.ctypeslib.as_array(part, [indptr[-1]]) for part in (values, indices))
        return csr_parts(csr_array((*entries, indptr), (rows.value, columns.value)))


def call(function: str, *arguments: object) -> None:
    if status := getattr(MKL, function)(*arguments):
        raise RuntimeError(f"{function} returned {status}")


def address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def times_dense(a: Matrix, rows: int, x: Array, note: str = "") -> Form:
    general, operand, width = Description(GENERAL), address(x), x.shape[1]
    y = aligned_empty(rows, width)
    result = address(y)

    def multiply() -> Array:
        left = NON_TRANSPOSE, ONE, a.handle, general
        if width == 1:
            call("mkl_sparse_s_mv", *left, operand, ZERO, result)
        else:
            call("mkl_sparse_s_mm", *left, ROW_MAJOR, operand, width, width, ZERO, result, width)
        return y

    return Form(multiply, note=note)


def start(threads: int) -> None:
    MKL.MKL_Set_Num_Threads(threads)


def csr_product(matrix: csr_array, x: Array, constant: bool) -> Iterator[Form]:
    yield times_dense(Matrix.csr(matrix), matrix.shape[0], x)
    # MKL analyses a matrix where Sporadic may prepare it.
    if constant:
        a = Matrix.csr(matrix)
        hint = a.handle, NON_TRANSPOSE, Description(GENERAL), EXPECTED_CALLS
        call("mkl_sparse_set_mv_hint", *hint)
        call("mkl_sparse_optimize", a.handle)
        yield times_dense(a, matrix.shape[0], x, "analysed")


def coo_product(matrix: Coo, x: Array) -> Iterator[Form]:
    yield times_dense(Matrix.coo(matrix), int(matrix.shape[0]), x)


def square(matrix: csr_array) -> Iterator[Form]:
    a = Matrix.csr(matrix)
    yield Form(
        lambda: Matrix("mkl_sparse_spmm", NON_TRANSPOSE, a.handle, a.handle),
        Matrix.parts,
        "unsorted",
    )


def transpose(matrix: csr_array) -> Iterator[Form]:
    a = Matrix.csr(matrix)
    yield Form(lambda: Matrix("mkl_sparse_convert_csr", a.handle, TRANSPOSE), Matrix.parts)


def csr_add(first: csr_array, second: csr_array) -> Iterator[Form]:
    a, b = Matrix.csr(first), Matrix.csr(second)
    yield Form(
        lambda: Matrix("mkl_sparse_s_add", NON_TRANSPOSE, a.handle, ONE, b.handle), Matrix.parts
    )
