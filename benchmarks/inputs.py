"""The benchmarks' inputs, generated from a seed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Array = NDArray[Any]


def aligned_empty(*shape: int) -> Array:
    """Float32 on a cache line, as Intel advises for MKL; NumPy's own is 16 bytes off."""
    size = math.prod(shape)
    block = np.empty(size + 16, np.float32)
    start = -block.ctypes.data % 64 // 4
    return block[start : start + size].reshape(shape)


def dense(rng: np.random.Generator, rows: int, columns: int) -> Array:
    values = aligned_empty(rows, columns)
    rng.random(out=values, dtype=np.float32)
    return values


def as_float32_csr(matrix: Any) -> scipy.sparse.csr_array:
    csr = scipy.sparse.csr_array(matrix, dtype=np.float32)
    csr.sum_duplicates()
    csr.indices, csr.indptr = csr.indices.astype(np.int32), csr.indptr.astype(np.int32)
    return csr


def rmat(rng: np.random.Generator, scale: int) -> scipy.sparse.csr_array:
    """2**scale rows and columns, 16 draws a row, labels shuffled and duplicates merged."""
    size = 1 << scale
    rows = np.zeros(16 * size, np.int64)
    columns = np.zeros_like(rows)
    for _ in range(scale):
        quadrant = rng.choice(4, rows.size, p=[0.57, 0.19, 0.19, 0.05])
        rows = 2 * rows + (quadrant >> 1)
        columns = 2 * columns + (quadrant & 1)
    labels = rng.permutation(size)
    entries = (rng.random(rows.size), (labels[rows], labels[columns]))
    return as_float32_csr(scipy.sparse.coo_array(entries, shape=(size, size)))


def stencil(rng: np.random.Generator, side: int) -> scipy.sparse.csr_array:
    """The 27-point stencil on a cube."""
    line = scipy.sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    plane = scipy.sparse.kron(line, line, format="csr")
    cube = as_float32_csr(scipy.sparse.kron(plane, line, format="csr"))
    cube.data = rng.random(cube.nnz, dtype=np.float32)
    return cube


@dataclass(frozen=True)
class Bags:
    table: Array
    ids: Array
    lengths: Array


def bags(rng: np.random.Generator, count: int, vocabulary: int) -> Bags:
    """Bags of 1 to 79 ids, Zipf(1.05), shuffled over a table of width 64."""
    lengths = rng.integers(1, 80, count)
    frequency = np.arange(1, vocabulary + 1) ** -1.05
    ranks = rng.choice(vocabulary, lengths.sum(), p=frequency / frequency.sum())
    ids = rng.permutation(vocabulary)[ranks].astype(np.int32)
    return Bags(dense(rng, vocabulary, 64), ids, lengths)
