"""A tensor of a graph."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sporadic._graph import Graph


@dataclass(frozen=True, repr=False)
class Value:
    """One tensor of a graph, with what inference knows of it. Only a `Graph` makes these."""

    graph: "Graph"
    name: str
    """The reference that a graph file would use, such as "h" or "adj.indptr"."""
    dtype: str
    shape: tuple[int | None, ...] | None
    """None for a dim, or for the whole, that is not known before a run."""
    _address: tuple[str, int, int] = field(compare=False)

    def __repr__(self) -> str:
        dims = ["..."] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        return f"<Value {self.name}: {self.dtype}[{', '.join(dims)}]>"
