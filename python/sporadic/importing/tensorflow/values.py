"""What the importer knows of TensorFlow's values, beyond their dtypes and shapes."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sporadic.importing.nodes import DTYPES, Node, Shape, Tensor, Unsupported


class Opaque(enum.Enum):
    """The nodes of values that no graph can hold."""

    RESOURCE = enum.auto()  # A variable or table, by attrs["handle"].
    MATRIX = enum.auto()  # A CSR matrix. The inputs are its five parts.
    LIST = enum.auto()  # The inputs are the parts of a `TensorList`.
    ENCODED = enum.auto()  # The inputs are the parts of a ragged or sparse tensor.
    UNKNOWN = enum.auto()  # An argument of a function that a refused node calls.


def shape_of(shape: Any) -> Shape:
    return None if shape.rank is None else tuple(shape.as_list())


def parts_of(x: Tensor) -> list[Tensor]:
    """The tensors that stand for a value in a graph."""
    return (
        list(x.node.operands()) if isinstance(x.node.op, Opaque) and x.dtype not in DTYPES else [x]
    )


def rebuilt(like: Tensor, parts: Iterator[Tensor]) -> Tensor:
    """A value of the same kind, from the next of these parts."""
    if parts_of(like) == [like]:
        return next(parts)
    if not (inputs := [next(parts) for _ in parts_of(like)]):
        return like
    return Tensor(Node(like.node.op, like.node.name, inputs, like.node.attrs), 0, like.dtype, None)


@dataclass(frozen=True)
class Origin:
    """Where a tensor comes from in TensorFlow, as its graph optimiser sees it."""

    op_type: str = ""
    inputs: Sequence[Tensor] = field(default=(), repr=False)
    is_literal: bool = False  # It folds to a constant there, as variables and captures do not.
    is_shared: bool = False  # Several ops read it.
    source: tuple[Any, int] | None = None  # Of a variant: the call to replay, and which result.


def origin_of(x: Tensor) -> Origin:
    return x.origin or Origin()


def state_of(resource: Tensor) -> dict[str, Any]:
    """Its handle, and what has been read from it."""
    if resource.node.op is not Opaque.RESOURCE:
        raise Unsupported("its variable or table is not known")
    return resource.node.attrs
