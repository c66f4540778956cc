"""Finds the sparse tensors among an operator's operands, by the names of their parts."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sporadic._error import Error
from sporadic._foreign import from_foreign_sparse, is_foreign_sparse
from sporadic._registry import Operand
from sporadic._sparse import Coo, Csr

_ENDINGS = {
    "batch_pointers": re.compile("batch_pointers$"),
    "dense_shape": re.compile("shape$"),
    "indices": re.compile("indices$"),
    "indptr": re.compile("(indptr|row_pointers)$"),
    "values": re.compile("(values|ids)$"),
}


class Pattern(NamedTuple):
    """The parts of a sparse tensor, in an order in which operators have them."""

    layout: str
    parts: tuple[str, ...]

    def split(self, tensor: Any) -> list[object]:
        if is_foreign_sparse(tensor):
            tensor = from_foreign_sparse(tensor, self.layout)
        if not isinstance(tensor, Coo if self.layout == "coo" else Csr):
            raise Error(f"got a {type(tensor).__name__.lower()} tensor; expected {self.layout}")
        parts = tensor._asdict()
        if "batch_pointers" in self.parts and parts["batch_pointers"] is None:
            parts["batch_pointers"] = _single_batch(parts["indices"])
        return [parts[name] for name in self.parts]

    def join(self, parts: Sequence[Any]) -> Coo[Any] | Csr[Any]:
        named = dict(zip(self.parts, parts, strict=False))
        return Coo(**named) if self.layout == "coo" else Csr(**named)


_PATTERNS = (
    Pattern("csr", ("dense_shape", "batch_pointers", "indptr", "indices", "values")),
    Pattern("csr", ("indptr", "indices", "values", "dense_shape")),
    Pattern("csr", ("indptr", "indices")),
    Pattern("coo", ("indices", "values", "dense_shape")),
)


def pattern_at_start(operands: Sequence[Operand]) -> Pattern | None:
    for pattern in _PATTERNS:
        if len(operands) >= len(pattern.parts) and all(
            _ENDINGS[part].search(operand.name) and not operand.list
            for part, operand in zip(pattern.parts, operands, strict=False)
        ):
            return pattern
    return None


def _single_batch(indices: Any) -> object:
    shape = indices.shape if hasattr(indices, "shape") else (len(indices),)
    if not shape or shape[0] is None:
        raise Error("batch_pointers is missing, and the number of entries is not known")
    return np.array([0, shape[0]], dtype=np.int32 if shape[0] < 2**31 else np.int64)
