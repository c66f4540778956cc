"""Reverse-mode differentiation."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from sporadic import _core
from sporadic._error import ArgumentError, Error, public
from sporadic._graph import AnyValue, Graph
from sporadic._outputs import as_operand
from sporadic._sparse import Coo, Csr, group_of_tensors
from sporadic._tensors import to_tensor
from sporadic._value import Value

if TYPE_CHECKING:
    from sporadic._core import _Address


_Results: TypeAlias = AnyValue | Sequence[AnyValue]


@group_of_tensors
class RowSparse(NamedTuple):
    """The gradient of a table: `values[k]` is for row `rows[k]`, and the other rows are zero."""

    values: Value
    rows: Value


@public
def gradients(of: _Results, wrt: Iterable[AnyValue], cotangents: Any = None) -> list[Value]:
    """Adds to the graph the gradient of the sum of `of` for each of `wrt`, in that value's shape.

    With `cotangents`, which is broadcast to `of`, it is the sum of their product. `of` may be a
    list of results, and `cotangents` then has one, or None, for each.

    A sparse value stands for its stored values. A gradient that does not exist is refused.
    """
    return [parts[0] for parts in _add_gradients(of, wrt, cotangents, row_sparse=False)]


@public
def row_sparse_gradients(
    of: _Results, wrt: Iterable[AnyValue], cotangents: Any = None
) -> list[Value | RowSparse]:
    """As `gradients`, but a table that is only read row by row gets the rows that were read."""
    found = _add_gradients(of, wrt, cotangents, row_sparse=True)
    return [parts[0] if len(parts) == 1 else RowSparse(*parts) for parts in found]


@public
def differentiate(graph: Graph, of: str, wrt: Iterable[str]) -> Graph:
    """Returns `graph` with an output `grad_NAME` for each input, constant or variable in `wrt`.

    That is the gradient of the sum of the output `of`.
    """
    if not isinstance(graph, Graph):
        raise ArgumentError(f"expected a Graph, not {type(graph).__name__}")
    if isinstance(wrt, str):
        raise ArgumentError("wrt must be a list of names")
    extended = Graph()
    extended._core = _core.differentiate(graph._core, of, list(wrt))
    return extended


def graph_of(value: object, place: str) -> Graph:
    numbers = _numbers(value)
    if not isinstance(numbers, Value):
        raise Error(f"{place} is of type {type(value).__name__}; expected a Value")
    return numbers.graph


def address_of(graph: Graph, value: object, place: str) -> "_Address":
    return graph._address(_numbers(value), place)


def addresses_of(graph: Graph, values: Iterable[object], place: str) -> list["_Address"]:
    # A sparse value is a tuple, and would pass for the list of its parts.
    if isinstance(values, Value | Coo | Csr):
        raise ArgumentError(f"{place} must be a list of values")
    return [address_of(graph, value, f"{place}[{i}]") for i, value in enumerate(values)]


def _numbers(value: object) -> Any:
    value = as_operand(value)
    return value.values if isinstance(value, Coo | Csr) else value


def _cotangent(graph: Graph, of: object, weights: object) -> list["_Address"]:
    """The result, and then any weights."""
    result, weights = address_of(graph, of, "of"), _numbers(weights)
    if weights is not None and not isinstance(weights, Value):
        weights = graph.constant(to_tensor(weights, "cotangents", _numbers(of).dtype))
    return [result] if weights is None else [result, address_of(graph, weights, "cotangents")]


def _add_gradients(
    of: Any, wrt: Iterable[AnyValue], cotangents: Any, row_sparse: bool
) -> list[list[Value]]:
    if not isinstance(_numbers(of), list | tuple) or not of:
        of, cotangents = [of], [cotangents]
    elif cotangents is None:
        cotangents = [None] * len(of)
    elif not isinstance(cotangents, list | tuple) or len(cotangents) != len(of):
        raise ArgumentError(f"cotangents must be a list of {len(of)}, as of is")
    graph = graph_of(of[0], "of")
    sources = addresses_of(graph, wrt, "wrt")
    results = [_cotangent(graph, *pair) for pair in zip(of, cotangents, strict=True)]
    found = _core.gradients(graph._core, results, sources, row_sparse)
    return [graph._values(facts) for facts in found]
