"""Loops and branches, whose bodies are written as Python functions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sporadic import _core
from sporadic._arrays import is_literal, to_array
from sporadic._error import Error, public
from sporadic._graph import Graph, as_dims
from sporadic._value import GONE, Value


class Step(NamedTuple):
    """What one iteration of a `loop` gives."""

    carried: Sequence[Any]
    """For the next iteration, or as the loop's results after the last."""
    stacked: Sequence[Any] = ()
    """Each becomes one row of a result."""
    condition: Any = None
    """Whether to go on."""


@public
def loop(
    step: Callable[..., Any],
    initial: Sequence[Any],
    *,
    count: Any = None,
    condition: Any = None,
    shapes: Sequence[Sequence[int | None] | None] | None = None,
    name: str = "",
    device: str = "",
) -> tuple[list[Value], list[Value]]:
    """Adds a `Loop`, and returns its last carried values and its stacked results.

    `step(iteration, *carried)` is called once, to build the body, and may use any value of the
    graph. It returns a `Step`, or just the carried values. The loop ends after `count` iterations,
    or when the condition is false; `condition` decides on the first. A carried value keeps the
    shape of its initial one, unless `shapes` gives a looser one for each.
    """
    graph = _graph_of("loop", [count, condition, *_as_list(initial)])
    initial = [_as_value(graph, value) for value in _as_list(initial)]
    shapes = [value.shape for value in initial] if shapes is None else shapes
    if len(shapes) != len(initial):
        raise Error(f"loop: got {len(shapes)} shapes for {len(initial)} carried values")

    with _open_body(graph) as body:
        facts = body.add_input("iteration", "int64", [])
        for value, shape in zip(initial, shapes, strict=True):
            facts += body.add_input("carried", value.dtype, as_dims(shape, "loop"))
        given = step(*graph._values(facts))
        carried, stacked, goes_on = given if isinstance(given, Step) else Step(given)
        if len(carried := _as_list(carried)) != len(initial):
            raise Error(f"loop: the step gives {len(carried)} carried values, not {len(initial)}")
        if goes_on is None and condition is not None:
            raise Error("loop: it has a condition, so its step must give the next one")
        first = [] if goes_on is None else [goes_on]
        finished, captured = _finish(
            graph, body, [*first, *_like(carried, initial), *_as_list(stacked)]
        )

    inputs: dict[str, object] = {"carried": initial, "captured": captured}
    if count is not None:
        inputs["count"] = count
    if goes_on is not None:
        inputs["condition"] = True if condition is None else condition
    results: Any = graph.apply("Loop", inputs, {"body": finished}, name=name, device=device)
    return results["carried"], results["stacked"]


@public
def cond(
    condition: Value,
    then: Callable[[], Any],
    otherwise: Callable[[], Any],
    *,
    name: str = "",
    device: str = "",
) -> Any:
    """Adds an `If`, and returns a value or a list of them, as the two functions do.

    Each is called once, to build its branch, and may use any value of the graph. A run computes
    only the branch that `condition` chooses.
    """
    graph = _graph_of("cond", [condition])
    # The first stays open, so that a number in either branch can take the other's dtype.
    with _open_body(graph) as first:
        given = then()
        with _open_body(graph) as second:
            others = _as_list(otherwise())
            else_body, else_inputs = _finish(graph, second, _like(others, _as_list(given)))
        then_body, then_inputs = _finish(graph, first, _like(_as_list(given), others))
    inputs = {"condition": condition, "then_inputs": then_inputs, "else_inputs": else_inputs}
    bodies = {"then_body": then_body, "else_body": else_body}
    results: Any = graph.apply("If", inputs, bodies, name=name, device=device)["outputs"]
    return results if isinstance(given, list | tuple) else results[0]


def _graph_of(function: str, arguments: Sequence[object]) -> Graph:
    for argument in arguments:
        if isinstance(argument, Value):
            return argument.graph
    raise Error(f"{function} got no Value, so it belongs to no graph")


def _as_value(graph: Graph, given: Any) -> Any:
    return given if isinstance(given, Value) else graph.constant(given)


def _like(results: list[Any], models: Sequence[Any]) -> list[Any]:
    """Python's own numbers get the dtype of the value in the same place."""
    dtypes = {i: model.dtype for i, model in enumerate(models) if isinstance(model, Value)}
    return [to_array(x, dtypes.get(i)) if is_literal(x) else x for i, x in enumerate(results)]


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


@contextmanager
def _open_body(graph: Graph) -> Iterator[_core.OpenBody]:
    with graph._building_body:
        body = _core.OpenBody(graph._core)
        met: list[Value] = []
        outer, graph._met_in_bodies = graph._met_in_bodies, met
        try:
            yield body
        finally:
            body.close()
            graph._met_in_bodies = outer
            for value in met:
                if not graph._core.has(value._address[0]):
                    graph._known.pop(value._address, None)
                    object.__setattr__(value, "_address", GONE)
                elif outer is not None:
                    outer.append(value)


def _finish(
    graph: Graph, body: _core.OpenBody, results: Sequence[Any]
) -> tuple[_core.Body, list[Value]]:
    addresses = [graph._address(_as_value(graph, r), "a result of the body") for r in results]
    finished, captured = body.finish(addresses)
    return finished, graph._values(captured)
