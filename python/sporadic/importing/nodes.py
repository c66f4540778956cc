"""The nodes of a draft: a graph in our operators, from which what proves needless is left out."""

import enum
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int | None, ...] | None
Argument: TypeAlias = "Tensor | tuple[Tensor, ...]"  # One that is left out is an empty tuple.

# Constants of up to this many elements are folded in a draft. A session folds the rest.
SMALL = 256

INDEX_DTYPES = ("int32", "int64")
DTYPES = {"bool", "string", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"}
DTYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class Unsupported(Exception):
    """Why a framework's node cannot be imported."""


class Kind(enum.Enum):
    """What a node is, if it applies no operator. An importer may have kinds of its own."""

    INPUT = enum.auto()  # The attrs are the arguments of `Graph.input`.
    CONSTANT = enum.auto()  # attrs["value"]
    VARIABLE = enum.auto()  # attrs["value"]
    PARAMETER = enum.auto()  # Of a body.
    REFUSED = enum.auto()  # attrs["type"] and attrs["reason"]. It matters only if it is needed.


@dataclass(eq=False)
class Node:
    op: str | enum.Enum
    name: str
    inputs: Sequence[Argument] = ()
    attrs: dict[str, Any] = field(default_factory=dict)
    serial: int = field(default_factory=itertools.count().__next__)
    # By output, the first `origin` that it was given. A node is made once for all equal ones.
    origins: dict[int, Any] = field(default_factory=dict)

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


Size: TypeAlias = int | Tensor


class Body(NamedTuple):
    """A graph that a `Loop` or an `If` runs."""

    parameters: Sequence[Tensor]
    captured: tuple[Tensor, ...]
    nodes: Sequence[Node]
    results: Sequence[Tensor]

    @staticmethod
    def since(start: int, parameters: Sequence[Tensor], results: Sequence[Tensor]) -> "Body":
        """Of the nodes after that serial. Weights stay outside, and small constants come in."""

        def is_inside(node: Node) -> bool:
            if node.op is Kind.CONSTANT:
                return bool(node.attrs["value"].size <= SMALL)
            return node.serial > start and node.op is not Kind.VARIABLE

        nodes = ancestors((x.node for x in results), is_inside)
        read = [*(x for node in nodes for x in node.operands()), *results]
        captured = tuple(dict.fromkeys(x for x in read if not is_inside(x.node)))
        return Body(parameters, captured, [n for n in nodes if n.op is not Kind.PARAMETER], results)


class Step(NamedTuple):
    """A node of the framework, and the tensors that stand for its inputs and outputs."""

    op_type: str
    name: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    # Runs it there, given the value of any of the inputs. An output may be None, if it may vary.
    replay: Callable[[Callable[[Tensor], Array]], Sequence[Array | None]]


def ancestors(roots: Iterable[Node], within: Callable[[Node], bool] | None = None) -> list[Node]:
    """The roots and all that they need, in the order of their making."""
    found = set(filter(within, roots))
    pending = list(found)
    while pending:
        fresh = set(filter(within, (x.node for x in pending.pop().operands()))) - found
        found |= fresh
        pending += fresh
    return sorted(found, key=lambda node: node.serial)
