"""A tensor of a graph."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from sporadic._error import ArgumentError

if TYPE_CHECKING:
    from sporadic._graph import Graph

# The address of a value that was made for a body which has ended. Its own may be given out again.
GONE = ("", 0, 0)


def _comparison(op: str) -> Any:
    def compare(value: "Value", other: object) -> Any:
        if other is None:
            return NotImplemented
        return value.graph.apply(op, {"x": value, "y": other})["output"]

    return compare


@dataclass(frozen=True, repr=False, eq=False)
class Value:
    """One tensor of a graph, with what inference knows of it. Only a `Graph` makes these.

    A comparison adds a node, as `ops.Equal` or `ops.Less` would. Each tensor has one object, so
    `is` tells whether two are the same, and they serve as keys.
    """

    graph: "Graph"
    name: str
    """The reference that a graph file would use, such as "h" or "adj.indptr"."""
    dtype: str
    shape: tuple[int | None, ...] | None
    """None for a dim, or for the whole, that is not known before a run."""
    _address: tuple[str, int, int]

    __eq__ = _comparison("Equal")
    __ne__ = _comparison("NotEqual")
    __lt__ = _comparison("Less")
    __le__ = _comparison("LessEqual")
    __gt__ = _comparison("Greater")
    __ge__ = _comparison("GreaterEqual")
    __hash__ = object.__hash__
    __array_ufunc__ = None  # An array on the left leaves the comparison to us.

    def __bool__(self) -> NoReturn:
        raise ArgumentError(
            f"{self!r} is neither true nor false before a run; use ops.Select to choose by it, "
            "ops.LogicalAnd to combine conditions, or `is` to tell values apart"
        )

    def __repr__(self) -> str:
        dims = ["..."] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        return f"<Value {self.name}: {self.dtype}[{', '.join(dims)}]>"
