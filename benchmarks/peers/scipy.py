"""SciPy's sparse arrays."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array

from inputs import Array, Coo
from peers.form import Form, csr_parts


def as_scipy(matrix: Coo) -> coo_array:
    coordinates = tuple(matrix.indices.T.astype(np.int32, order="C"))
    return coo_array((matrix.values, coordinates), shape=matrix.shape.tolist())


def start(threads: int) -> None:
    """Its sparse kernels have one thread."""


def csr_product(matrix: csr_array, x: Array, constant: bool) -> Iterator[Form]:
    operand = x[:, 0] if x.shape[1] == 1 else x
    yield Form(lambda: matrix @ operand)


def coo_product(matrix: Coo, x: Array) -> Iterator[Form]:
    a = as_scipy(matrix)
    yield Form(lambda: a @ x)


def square(matrix: csr_array) -> Iterator[Form]:
    yield Form(lambda: matrix @ matrix, csr_parts, "unsorted")


def transpose(matrix: csr_array) -> Iterator[Form]:
    yield Form(lambda: matrix.T.tocsr(), csr_parts)


def csr_add(a: csr_array, b: csr_array) -> Iterator[Form]:
    yield Form(lambda: a + b, csr_parts)


def reorder(matrix: Coo) -> Iterator[Form]:
    shuffled = as_scipy(matrix)

    def sort() -> coo_array:
        result = shuffled.copy()
        result.sum_duplicates()
        return result

    yield Form(sort, lambda y: [np.stack(y.coords, axis=1), y.data])
