"""The benchmarks' inputs, generated from a seed."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array = NDArray[Any]

SEED = 2026


class Coo(NamedTuple):
    indices: Array
    values: Array
    shape: Array

    def named(self, *names: str) -> dict[str, Array]:
        return dict(zip(names, self, strict=True))

    def prefixed(self, prefix: str) -> dict[str, Array]:
        return self.named(*(f"{prefix}_{part}" for part in self._fields))


class Bags(NamedTuple):
    """Lists of ids below `vocabulary`, with their bounds in both usual forms."""

    ids: Array
    segment_ids: Array
    splits: Array
    vocabulary: int


class Layer(NamedTuple):
    weights: Array
    bias: Array


class GcnTraining(NamedTuple):
    """The GCN example at its start. Both matrices are normalised."""

    adjacency: csr_array
    features: csr_array
    nodes: Array
    labels: Array
    weights: list[Array]
    # How many epochs without dropout give the losses that are compared.
    compared: int
    dropout: float = 0.5
    weight_decay: float = 5e-4
    learning_rate: float = 0.01


class SkipGrams(NamedTuple):
    """For each word [N, 1], its neighbour and then the negative samples: [N, 6]."""

    words: Array
    candidates: Array


class Word2vecTraining(NamedTuple):
    """The word2vec example at its start, and the batches that it drew from there."""

    tables: list[Array]
    # The running sums of the negative samples' probabilities.
    noise: Array
    batches: list[SkipGrams]
    # How many of the batches give the losses that are compared.
    compared: int
    learning_rate: float = 0.1
    epsilon: float = 1e-10


class Exported(NamedTuple):
    """A PyTorch model, and the requests that take turns."""

    module: Any
    requests: Sequence[Sequence[Array]]

    def shapes(self) -> list[list[int]]:
        """Of the inputs, with -1 where the requests differ."""
        sizes = (np.array([x.shape for x in each]) for each in zip(*self.requests, strict=True))
        return [np.where(np.ptp(each, axis=0) == 0, each[0], -1).tolist() for each in sizes]

    def program(self) -> Any:
        import torch

        example = tuple(map(torch.from_numpy, self.requests[0]))
        shapes = torch.export.ShapesCollection()
        for x, dims in zip(example, self.shapes(), strict=True):
            shapes[x] = {axis: torch.export.Dim.DYNAMIC for axis, dim in enumerate(dims) if dim < 0}
        return torch.export.export(self.module, example, dynamic_shapes=shapes)


@dataclass(frozen=True)
class Inputs:
    """What several rows share, at `size` times the standard size."""

    size: float
    # Real data for the rows that train, which otherwise generate theirs.
    cora: Path | None = None
    text: Path | None = None

    def grown(self, count: int, power: float = 1) -> int:
        return max(round(count * float(self.size**power)), 2)

    @functools.cached_property
    def rmat(self) -> csr_array:
        return rmat(seeded(), self.grown(2**18))

    @functools.cached_property
    def other_rmat(self) -> csr_array:
        return rmat(seeded(1), self.grown(2**18))

    @functools.cached_property
    def bags(self) -> Bags:
        return bags(seeded(), self.grown(16384), self.grown(2**20))


def seeded(offset: int = 0) -> np.random.Generator:
    return np.random.default_rng(SEED + offset)


def aligned_empty(*shape: int) -> Array:
    """Float32 on a cache line, as Intel advises for MKL; NumPy's own is 16 bytes off."""
    block = np.empty(math.prod(shape) + 16, np.float32)
    return np.ndarray(shape, np.float32, block, -block.ctypes.data % 64)


def dense(rng: np.random.Generator, rows: int, columns: int) -> Array:
    values = aligned_empty(rows, columns)
    rng.random(out=values, dtype=np.float32)
    return values


def layer(rng: np.random.Generator, width_in: int, width_out: int) -> Layer:
    weights = rng.standard_normal((width_in, width_out), np.float32) / math.sqrt(width_in)
    return Layer(weights, rng.standard_normal(width_out, np.float32))


def as_float32_csr(matrix: Any) -> csr_array:
    csr = csr_array(matrix, dtype=np.float32)
    csr.sum_duplicates()
    csr.indices, csr.indptr = csr.indices.astype(np.int32), csr.indptr.astype(np.int32)
    return csr


def as_coo(matrix: csr_array) -> Coo:
    indices = np.stack(matrix.tocoo().coords, axis=1).astype(np.int64)
    return Coo(indices, matrix.data, np.array(matrix.shape, np.int64))


def batch_of_one(prefix: str, matrix: csr_array) -> dict[str, Array]:
    """The inputs of a SparseMatrix operator, in order."""
    return {
        f"{prefix}_dense_shape": np.array(matrix.shape, np.int32),
        f"{prefix}_batch_pointers": np.array([0, matrix.nnz], np.int32),
        f"{prefix}_row_pointers": matrix.indptr,
        f"{prefix}_col_indices": matrix.indices,
        f"{prefix}_values": matrix.data,
    }


def rmat(rng: np.random.Generator, size: int) -> csr_array:
    """16 draws a row, labels shuffled and duplicates merged."""
    scale = (size - 1).bit_length()
    rows, columns = np.zeros((2, 16 * size), np.int32)
    for _ in range(scale):
        # The quadrants have the probabilities 0.57, 0.19, 0.19 and 0.05.
        draw = rng.random(rows.size, np.float32)
        lower = draw >= 0.76
        rows = 2 * rows + lower
        columns = 2 * columns + (((draw >= 0.57) & ~lower) | (draw >= 0.95))
    # A size that is no power of two gives some labels twice.
    labels = rng.permutation(1 << scale).astype(np.int32) % size
    # No value is zero, since some peers drop those from their results.
    entries = (1 - rng.random(rows.size, np.float32), (labels[rows], labels[columns]))
    return as_float32_csr(scipy.sparse.coo_array(entries, shape=(size, size)))


def stencil(rng: np.random.Generator, side: int) -> csr_array:
    """The 27-point stencil on a cube."""
    steps = np.array([-1, 0, 1], np.int32)
    reached = np.arange(side)[:, None] + steps
    line = (reached >= 0) & (reached < side)
    inside = np.kron(np.kron(line, line), line)
    offsets = (steps[:, None, None] * side**2 + steps[:, None] * side + steps).ravel()
    columns = (np.arange(side**3, dtype=np.int32)[:, None] + offsets)[inside]
    indptr = splits_of(inside.sum(axis=1))
    return csr_array((rng.random(columns.size, np.float32), columns, indptr))


def splits_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def zipf(rng: np.random.Generator, count: int, vocabulary: int) -> Array:
    """Zipf(1.05), with the ranks shuffled."""
    frequency = np.arange(1, vocabulary + 1) ** -1.05
    ranks = rng.choice(vocabulary, count, p=frequency / frequency.sum())
    return rng.permutation(vocabulary)[ranks]


def bags(rng: np.random.Generator, count: int, vocabulary: int) -> Bags:
    lengths = rng.integers(1, 80, count)
    ids = zipf(rng, lengths.sum(), vocabulary).astype(np.int32)
    segment_ids = np.repeat(np.arange(count, dtype=np.int32), lengths)
    return Bags(ids, segment_ids, splits_of(lengths), vocabulary)


def words(numbers: Array) -> Array:
    """Bytes objects of eight hexadecimal digits, as a click log has its categories."""
    return np.frombuffer(numbers.astype(">u4").tobytes().hex().encode(), "S8").astype(object)
