"""The nodes of a draft: a graph in our operators, from which what proves needless is left out."""

import enum
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int | None, ...] | None
Argument: TypeAlias = "Tensor | tuple[Tensor, ...]"

INDEX_DTYPES = ("int32", "int64")
DTYPES = {"bool", "string", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"}
DTYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class Unsupported(Exception):
    """Why a framework's node cannot be imported."""


class Kind(enum.Enum):
    """What a node is, if it applies no operator. An importer may have kinds of its own."""

    INPUT = enum.auto()  # The attrs are the arguments of `Graph.input`.
    CONSTANT = enum.auto()  # attrs["value"]
    REFUSED = enum.auto()  # attrs["type"] and attrs["reason"]. It matters only if it is needed.


@dataclass(eq=False)
class Node:
    op: str | enum.Enum
    name: str
    inputs: Sequence[Argument] = ()
    attrs: dict[str, Any] = field(default_factory=dict)
    serial: int = field(default_factory=itertools.count().__next__)

    def operands(self) -> Iterator["Tensor"]:
        for argument in self.inputs:
            yield from argument if isinstance(argument, tuple) else [argument]


@dataclass(frozen=True)
class Tensor:
    """An output of a node. Two are equal even if more is known of the shape of one."""

    node: Node
    index: int
    dtype: str = field(compare=False)
    shape: Shape = field(compare=False)
    origin: Any = field(default=None, compare=False)  # What an importer notes of it.

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def size(self) -> int | None:
        if self.shape is None or None in self.shape:
            return None
        return math.prod(dim or 0 for dim in self.shape)

    @property
    def value(self) -> Array | None:
        return self.node.attrs["value"] if self.node.op is Kind.CONSTANT else None

    def made_by(self, op: str | enum.Enum) -> Sequence[Any]:
        """The inputs of its node if that applies `op`, or else none."""
        return self.node.inputs if self.node.op == op else ()

    def known_rank(self) -> int:
        if self.rank is None:
            raise Unsupported("the rank of an input is unknown")
        return self.rank

    def refined(self, shape: Shape) -> "Tensor":
        """With the dims of `shape` in place of those that are unknown."""
        if self.shape is None:
            return replace(self, shape=shape)
        if shape is None or len(shape) != len(self.shape):
            return self
        pairs = zip(self.shape, shape, strict=True)
        return replace(self, shape=tuple(other if own is None else own for own, other in pairs))


def ancestors(roots: Iterable[Node]) -> list[Node]:
    """The roots and all that they need, in the order of their making."""
    found = set(roots)
    pending = list(found)
    while pending:
        fresh = {tensor.node for tensor in pending.pop().operands()} - found
        found |= fresh
        pending += fresh
    return sorted(found, key=lambda node: node.serial)
