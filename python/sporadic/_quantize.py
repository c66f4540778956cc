"""Smaller embedding tables."""

from typing import NamedTuple

from sporadic import _core
from sporadic._error import ArgumentError, Error, public
from sporadic._graph import Graph


class TableReport(NamedTuple):
    """What became of one table. The errors are those of its elements."""

    name: str
    rows: int
    width: int
    bytes_before: int
    bytes_after: int
    largest_error: float
    rms_error: float
    kept_because: str


class Quantized(NamedTuple):
    """The new graph, and a report for each table."""

    graph: Graph
    tables: list[TableReport]


@public
def quantize(graph: Graph, bits: int = 8) -> Quantized:
    """Gives the embedding tables 8 or 4 bits for each element, or makes them float16 for 16.

    Lookups still give float32. `graph` itself does not change.
    """
    if not isinstance(graph, Graph):
        raise ArgumentError(f"expected a Graph, not {type(graph).__name__}")
    if bits not in (4, 8, 16):
        raise Error(f"bits = {bits!r}; expected 4, 8 or 16")
    made = Graph()
    made._core, tables = _core.quantize(graph._core, bits)
    return Quantized(made, [TableReport(*table) for table in tables])
