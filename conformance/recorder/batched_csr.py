"""Between the five tensors of a batched CSR matrix and the coordinates of its entries."""

from collections.abc import Sequence

import numpy as np

from .cases import Call
from .tensor import Array, Tensor


def operand(call: Call, number: int = 0) -> list[Tensor]:
    """The five tensors of a call's first or second sparse operand."""
    return [call.tensor(name) for name in list(call.inputs)[5 * number : 5 * number + 5]]


def pointers(rows: Array, height: int) -> Array:
    """The pointers that delimit sorted row numbers."""
    return np.searchsorted(rows, np.arange(height + 1))


def compress(indices: Array, shape: Sequence[int]) -> list[Array]:
    """The four index tensors for coordinates that are sorted by batch and row."""
    count = shape[0] if len(shape) == 3 else 1
    batches = indices[:, 0] if len(shape) == 3 else np.zeros(len(indices), int)
    rows = [pointers(indices[batches == batch, -2], shape[-2]) for batch in range(count)]
    return [np.array(shape), pointers(batches, count), np.ravel(rows), indices[:, -1]]


def coordinates(matrix: Sequence[Tensor]) -> Array:
    """One row for each entry, in storage order. Raises ValueError if the pointers are not valid."""
    shape, batch_pointers, row_pointers, columns = (tensor.array for tensor in matrix[:4])
    if shape.shape not in ((2,), (3,)) or shape.min() < 0 or columns.ndim != 1:
        raise ValueError("not a matrix")
    lengths = np.diff(row_pointers.reshape(shape[0] if len(shape) == 3 else 1, shape[-2] + 1))
    batches, rows = (np.repeat(grid.ravel(), lengths.ravel()) for grid in np.indices(lengths.shape))
    indices = np.stack([batches, rows, columns][-len(shape) :], axis=1).astype(np.int64)
    rebuilt = compress(indices, shape.tolist())
    if not all(map(np.array_equal, rebuilt[1:3], (batch_pointers, row_pointers))):
        raise ValueError("the pointers are not valid")
    return indices
