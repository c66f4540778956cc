"""A sparse tensor is a named group of dense parts: arrays for data, `Value`s in a graph."""

import numbers
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

import numpy as np

from sporadic._error import ArgumentError, Error, public

Part = TypeVar("Part")
_Group = TypeVar("_Group", bound=type[Any])


def _multiply(a: object, b: object) -> Any:
    from sporadic._products import multiply

    return multiply(a, b)


def group_of_tensors(group: _Group) -> _Group:
    """A tuple never equals a number, so `matrix == 0` would pass for the constant False.

    Nor may `matrix * 2` repeat its parts.
    """

    def refuse(own: tuple[Any, ...], other: object) -> NoReturn:
        raise ArgumentError(f"this {group.__name__} has several tensors; multiply one of them")

    def equals(own: tuple[Any, ...], other: object) -> bool:
        if isinstance(other, numbers.Number | str | bytes):
            raise ArgumentError(f"this {group.__name__} has several tensors; compare one of them")
        return tuple.__eq__(own, other)

    methods = {
        "eq": equals,
        "ne": object.__ne__,
        "mul": refuse,
        "rmul": refuse,
        "matmul": _multiply,
    }
    for name, method in methods.items():
        setattr(group, f"__{name}__", method)
    return group


@group_of_tensors
class Coo(NamedTuple, Generic[Part]):
    """A sparse tensor of any rank, whose entry n is at the position `indices[n]`."""

    indices: Part
    values: Part
    dense_shape: Part

    @public
    def to_scipy(self) -> Any:
        """Returns a `scipy.sparse.coo_array` that shares the indices and the values."""
        from scipy.sparse import coo_array

        coordinates = tuple(np.asarray(self.indices).T)
        return coo_array((self.values, coordinates), shape=_dims(self.dense_shape), copy=False)


@group_of_tensors
class Csr(NamedTuple, Generic[Part]):
    """A matrix in compressed sparse rows or, with `batch_pointers`, a batch of them."""

    indptr: Part
    indices: Part
    values: Part
    dense_shape: Part
    batch_pointers: Part | None = None

    @public
    def to_scipy(self) -> Any:
        """Returns a `scipy.sparse.csr_array` that shares the pointers, indices and values."""
        from scipy.sparse import csr_array

        shape = _dims(self.dense_shape)
        if len(shape) != 2:
            raise Error(f"the dense shape is {list(shape)}, but SciPy's CSR holds one matrix")
        return csr_array((self.values, self.indices, self.indptr), shape=shape, copy=False)


LAYOUTS: dict[str, Any] = {"coo": Coo, "csr": Csr}


def _dims(dense_shape: object) -> tuple[int, ...]:
    return tuple(np.asarray(dense_shape).tolist())
