"""Tensor files."""

import os
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from sporadic import _core
from sporadic._arrays import dtype_name
from sporadic._error import public
from sporadic._graph import as_dims, as_limit
from sporadic._tensors import to_tensor


@public
def read_tensor(
    path: str | os.PathLike[str],
    dtype: DTypeLike | None = None,
    shape: Sequence[int | None] | None = None,
    *,
    layout: str | None = None,
    index_dtype: DTypeLike | None = None,
    memory_limit: int | None = None,
) -> Any:
    """Returns a tensor file's array, or its `Coo` or `Csr`. What is left out stays as in the file.

    `path` may be FILE:NAME for one array of several, or edges:FILE for an edge list.
    """
    return _core.read_tensor(
        path,
        layout,
        None if dtype is None else dtype_name(dtype),
        as_dims(shape, os.fspath(path)),
        None if index_dtype is None else dtype_name(index_dtype),
        as_limit(memory_limit),
    )


@public
def write_tensor(path: str | os.PathLike[str], tensor: object) -> None:
    """Writes a dense or sparse tensor, in the format of the path's extension."""
    _core.write_tensor(path, to_tensor(tensor, os.fspath(path)))
