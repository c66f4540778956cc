"""SuiteSparse:GraphBLAS, through its C interface."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import suitesparse_graphblas as graphblas  # type: ignore[import-not-found]
from scipy.sparse import csr_array

from inputs import Array
from peers.form import Form, csr_parts

ffi, lib = graphblas.ffi, graphblas.lib
NULL = ffi.NULL


class Matrix:
    def __init__(self, rows: int, columns: int) -> None:
        self.shape = rows, columns
        self.place = ffi.new("GrB_Matrix*")
        check(lib.GrB_Matrix_new(self.place, lib.GrB_FP32, rows, columns))
        self.handle = self.place[0]

    @classmethod
    def sparse(cls, matrix: csr_array) -> "Matrix":
        made = cls(*matrix.shape)
        rows, columns = (part.astype(np.uint64) for part in matrix.tocoo().coords)
        entries = pointer(rows), pointer(columns), pointer(matrix.data), matrix.nnz
        made.apply(lib.GrB_Matrix_build_FP32, *entries, lib.GrB_PLUS_FP32)
        return made.finished()

    @classmethod
    def full(cls, array: Array) -> "Matrix":
        made, given = cls(*array.shape), array.copy()
        place = ffi.new("void**", pointer(given))
        made.apply(lib.GxB_Matrix_pack_FullR, place, given.nbytes, False, NULL)
        graphblas.utils.unclaim_buffer(given)
        return made

    def __del__(self) -> None:
        lib.GrB_Matrix_free(self.place)

    def apply(self, function: Any, *arguments: object) -> "Matrix":
        check(function(self.handle, *arguments))
        return self

    def finished(self) -> "Matrix":
        """GraphBLAS puts off work, such as sorting, until it is asked."""
        return self.apply(lib.GrB_Matrix_wait, lib.GrB_MATERIALIZE)

    def values(self) -> list[Array]:
        """Of a full matrix."""
        values = np.empty(self.shape, np.float32)
        self.extract(NULL, NULL, values)
        return [values]

    def parts(self) -> list[Array]:
        count = ffi.new("GrB_Index*")
        check(lib.GrB_Matrix_nvals(count, self.handle))
        rows, columns = np.empty((2, count[0]), np.uint64)
        values = np.empty(count[0], np.float32)
        self.extract(pointer(rows), pointer(columns), values)
        return csr_parts(csr_array((values, (rows, columns)), self.shape))

    def extract(self, rows: object, columns: object, values: Array) -> None:
        room = ffi.new("GrB_Index*", values.size)
        check(lib.GrB_Matrix_extractTuples_FP32(rows, columns, pointer(values), room, self.handle))


def check(status: int) -> None:
    if status != lib.GrB_SUCCESS:
        raise RuntimeError(f"GraphBLAS returned {status}")


def pointer(array: Array) -> Any:
    return ffi.cast("float*" if array.dtype == np.float32 else "GrB_Index*", array.ctypes.data)


def multiply(result: Matrix, a: Matrix, b: Matrix, accumulate: object = NULL) -> Matrix:
    semiring = lib.GrB_PLUS_TIMES_SEMIRING_FP32
    return result.apply(lib.GrB_mxm, NULL, accumulate, semiring, a.handle, b.handle, NULL)


def start(threads: int) -> None:
    graphblas.initialize()
    check(lib.GrB_Global_set_INT32(lib.GrB_GLOBAL, threads, lib.GxB_GLOBAL_NTHREADS))


def csr_product(matrix: csr_array, x: Array, constant: bool) -> Iterator[Form]:
    a, b, rows, width = Matrix.sparse(matrix), Matrix.full(x), matrix.shape[0], x.shape[1]

    # Adding into a full result takes GraphBLAS's kernels for dense operands.
    def add_to_zeros() -> Matrix:
        everything = lib.GrB_ALL, rows, lib.GrB_ALL, width
        y = Matrix(rows, width).apply(lib.GrB_Matrix_assign_FP32, NULL, NULL, 0, *everything, NULL)
        return multiply(y, a, b, lib.GrB_PLUS_FP32).finished()

    yield Form(add_to_zeros, Matrix.values)


def square(matrix: csr_array) -> Iterator[Form]:
    a = Matrix.sparse(matrix)
    yield Form(lambda: multiply(Matrix(*a.shape), a, a), Matrix.parts, "unsorted")


def transpose(matrix: csr_array) -> Iterator[Form]:
    a = Matrix.sparse(matrix)
    operands = NULL, NULL, a.handle, NULL
    yield Form(
        lambda: Matrix(*a.shape[::-1]).apply(lib.GrB_transpose, *operands).finished(), Matrix.parts
    )


def csr_add(first: csr_array, second: csr_array) -> Iterator[Form]:
    a, b = Matrix.sparse(first), Matrix.sparse(second)

    def add() -> Matrix:
        operands = NULL, NULL, lib.GrB_PLUS_FP32, a.handle, b.handle, NULL
        return Matrix(*a.shape).apply(lib.GrB_Matrix_eWiseAdd_BinaryOp, *operands).finished()

    yield Form(add, Matrix.parts)
