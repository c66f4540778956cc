"""A sparse tensor is a named group of dense parts: arrays for data, `Value`s in a graph."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from sporadic._error import Error

Part = TypeVar("Part")


class Coo(NamedTuple, Generic[Part]):
    """A sparse tensor of any rank, whose entry n is at the position `indices[n]`."""

    indices: Part
    values: Part
    dense_shape: Part

    def to_scipy(self) -> Any:
        """Returns a `scipy.sparse.coo_array` that shares the indices and the values."""
        from scipy.sparse import coo_array

        coordinates = tuple(np.asarray(self.indices).T)
        return coo_array((self.values, coordinates), shape=_dims(self.dense_shape), copy=False)


class Csr(NamedTuple, Generic[Part]):
    """A matrix in compressed sparse rows or, with `batch_pointers`, a batch of them."""

    indptr: Part
    indices: Part
    values: Part
    dense_shape: Part
    batch_pointers: Part | None = None

    def to_scipy(self) -> Any:
        """Returns a `scipy.sparse.csr_array` that shares the pointers, indices and values."""
        from scipy.sparse import csr_array

        shape = _dims(self.dense_shape)
        if len(shape) != 2:
            raise Error(f"the dense shape is {list(shape)}, but SciPy's CSR holds one matrix")
        return csr_array((self.values, self.indices, self.indptr), shape=shape, copy=False)


def _dims(dense_shape: object) -> tuple[int, ...]:
    return tuple(np.asarray(dense_shape).tolist())
