"""What a row of the benchmark runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sporadic
from inputs import Array
from peers.form import Task


class Model(NamedTuple):
    """A graph, and what each run is fed."""

    graph: sporadic.Graph
    feeds: dict[str, Array]
    # The bytes of its constants that a run reads.
    constant_bytes: int = 0
    # Only then do its inputs and outputs tell the bytes that a run moves.
    is_one_node: bool = False
    # These take turns with `feeds`.
    later_feeds: Sequence[dict[str, Array]] = ()

    @property
    def input_bytes(self) -> int:
        return self.constant_bytes + sum(array.nbytes for array in self.feeds.values())


class RowLoads(NamedTuple):
    table: Array
    rows: Array


@dataclass(frozen=True)
class Workload:
    model: Model
    compared: Sequence[str]
    task: Task
    # The units of work, by which time and memory should grow.
    entries: int
    # Bounds the terms of each float, to which rounding errors are proportional.
    magnitude: Callable[[Array], Array] = abs
    gather: RowLoads | None = None
    # What peers must agree with, if a run's own outputs are random.
    results: Mapping[str, Array] | None = None


def one_node(
    op: str,
    fed: Mapping[str, Array | list[Array]],
    attrs: Mapping[str, object] | None = None,
    constants: Mapping[str, Array] | None = None,
) -> Model:
    """A graph that knows no shape of what it is fed, and returns all that the operator does."""
    graph, feeds, constants = sporadic.Graph(), {}, constants or {}

    def declare(name: str, given: Array | list[Array]) -> Any:
        if isinstance(given, list):
            return [declare(f"{name}{k}", array) for k, array in enumerate(given)]
        feeds[name] = given
        return graph.input(name, "string" if given.dtype.kind == "O" else given.dtype)

    operands = {name: declare(name, given) for name, given in fed.items()}
    for name, value in graph.apply(op, {**operands, **constants}, attrs).items():
        assert isinstance(value, sporadic.Value)
        graph.output(name, value)
    return Model(graph, feeds, sum(array.nbytes for array in constants.values()), is_one_node=True)
