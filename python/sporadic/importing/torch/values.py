"""PyTorch's dtypes, tensors and sizes, in a draft's terms.

The `origin` of a tensor is the export's stand-in for it, whose sizes may be symbols.
"""

import enum
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from sporadic._foreign import from_foreign_sparse, plain_torch, torch_tensor
from sporadic.importing.draft import Draft
from sporadic.importing.nodes import Array, Node, Tensor

Operand: TypeAlias = float | Tensor

_SCALARS = {"bool": (bool, torch.SymBool), "int64": (int, torch.SymInt)}
_SCALARS |= {"float64": (float, torch.SymFloat)}


class Opaque(enum.Enum):
    """The nodes of values that no tensor of a graph can hold."""

    SPARSE = enum.auto()  # The inputs are the three parts of COO.
    COMPLEX = enum.auto()  # The inputs are the real part and the imaginary one.


def dtype_of(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return str(value.dtype).removeprefix("torch.")
    return next((dtype for dtype, types in _SCALARS.items() if isinstance(value, types)), "unknown")


def shape_of(value: Any) -> tuple[int | None, ...]:
    dims = value.shape if isinstance(value, torch.Tensor) else ()
    return tuple(dim if isinstance(dim, int) else dim.node.maybe_as_int() for dim in dims)


def noted(x: Tensor, stand_in: Any) -> Tensor:
    x.node.origins.setdefault(x.index, stand_in)
    return replace(x.refined(shape_of(stand_in)), origin=stand_in)


def array_of(value: Any) -> Array:
    """Of a dense tensor or a number. On the CPU it is no copy."""
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    tensor = plain_torch(value).cpu()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16))
    return np.asarray(tensor.numpy())


def tensor_of(array: Array) -> Any:
    """A copy, since a model may write to its inputs."""
    return torch_tensor(np.array(array))


def is_sparse(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout != torch.strided


def coo_parts(tensor: Any) -> list[Array]:
    coo = from_foreign_sparse(tensor.cpu(), "coo")
    return [np.asarray(coo.indices), array_of(coo.values), np.array(coo.dense_shape, np.int64)]


def sparse(g: Draft, parts: Sequence[Tensor], *, owes_sum: bool = False) -> Tensor:
    """With `owes_sum`, PyTorch has added up the repeated entries, and we have not yet."""
    node = Node(Opaque.SPARSE, g.name, parts, {"owes_sum": owes_sum})
    return Tensor(node, 0, parts[1].dtype, None)


def complex_of(g: Draft, parts: Sequence[Tensor]) -> Tensor:
    dtype = "complex128" if parts[0].dtype == "float64" else "complex64"
    return Tensor(Node(Opaque.COMPLEX, g.name, tuple(parts)), 0, dtype, parts[0].shape)


def missing(g: Draft, refused: Node, like: Any, index: int = 0) -> Tensor:
    """What stands for a result that is refused."""
    if "complex" not in dtype_of(like):
        return noted(Tensor(refused, index, dtype_of(like), None), like)
    return complex_of(g, [missing(g, refused, like.real, index)] * 2)


def cast(g: Draft, x: Operand, dtype: str) -> Tensor:
    if not isinstance(x, Tensor):
        wraps = isinstance(x, int) and "int" in dtype
        return g.constant(np.asarray(x).astype(dtype) if wraps else x, dtype)
    if x.is_float and dtype in ("int32", "int64"):
        return g.Cast(x, dtype=dtype, saturate=False)  # NaN must not become the id 0.
    return g.Cast(x, dtype=dtype)


def common_dtype(x: Operand, y: Operand) -> str:
    """To PyTorch, a tensor of rank 0 counts for less than others, and a number for less still."""

    def example(operand: Operand) -> Any:
        if not isinstance(operand, Tensor):
            return operand
        if isinstance(operand.origin, torch.Tensor):
            return torch.empty([0] * min(operand.known_rank(), 1), dtype=operand.origin.dtype)
        return _SCALARS[operand.dtype][0]()

    return str(torch.result_type(example(x), example(y))).removeprefix("torch.")


def have_one_size(x: Tensor, y: Tensor, axis: int) -> bool:
    """Whether the export has proved it. A size that data decides gets new symbols each time."""

    def sizes(t: Tensor) -> list[Any]:
        described = (t.origin, t.node.origins.get(t.index), t)
        shapes = (getattr(each, "shape", None) for each in described)
        return [shape[axis] for shape in shapes if shape and shape[axis] is not None]

    return any(statically_known_true(first == second) for first in sizes(x) for second in sizes(y))
