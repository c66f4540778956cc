"""Runs one operator on arrays, as a graph of one node."""

import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from sporadic._arrays import DTYPE_NAMES, Array
from sporadic._graph import Graph
from sporadic._registry import Operator
from sporadic._session import Session
from sporadic._value import Value

_MOST_CALLS = 128
# A session keeps buffers for its next run. Beyond this size, compiling again costs next to nothing.
_MOST_BYTES = 4 << 20


class _Call:
    """An operator with fixed attributes, compiled for any shapes of the arrays' dtypes."""

    def __init__(
        self,
        operator: Operator,
        arrays: Sequence[Array],
        counts: Sequence[int],
        attrs: Mapping[str, Hashable],
        name: str,
        device: str,
    ) -> None:
        graph = Graph()
        remaining = iter(enumerate(arrays))
        inputs: dict[str, Value | list[Value]] = {}
        self._inputs: list[tuple[str, int]] = []
        for operand, count in zip(operator.inputs, counts, strict=True):
            if count == 0 and operand.optional:
                continue
            values = []
            for key in _element_names(operand.name, count) if operand.list else [operand.name]:
                position, array = next(remaining)
                if operand.resource:
                    values.append(graph.variable(key, array))
                else:
                    values.append(graph.input(key, DTYPE_NAMES[array.dtype]))
                    self._inputs.append((key, position))
            inputs[operand.name] = values if operand.list else values[0]

        resources = {each.name for each in operator.inputs if each.resource}
        variables = {key: value for key, value in inputs.items() if key in resources}
        results = graph.apply(operator.name, inputs, attrs, name=name or operator.name) or variables
        self._outputs = [_add_output(graph, key, result) for key, result in results.items()]
        self._session = Session(graph, device)
        self.is_reusable = not operator.stateful and not variables

    def run(self, arrays: Sequence[Array]) -> tuple[list[Any], int]:
        """Also returns the size of the inputs and outputs, in bytes."""
        size = 0
        inputs = {}
        for key, position in self._inputs:
            inputs[key] = array = arrays[position]
            size += array.nbytes
        made = self._session.run(inputs)
        for array in made.values():
            size += array.nbytes
        return [
            made[keys] if isinstance(keys, str) else [made[key] for key in keys]
            for keys in self._outputs
        ], size


_calls: dict[Hashable, _Call] = {}
_changing_calls = threading.RLock()
os.register_at_fork(after_in_child=lambda: globals().update(_changing_calls=threading.RLock()))


def run_eagerly(
    operator: Operator,
    arrays: Sequence[Array],
    counts: tuple[int, ...],
    attrs: Mapping[str, Hashable],
    name: str,
    device: str,
) -> list[Any]:
    """Returns for each declared output its array or its list; `counts` has each input's share.

    No state lasts. An operator without outputs gives the new values of its variables.
    """
    key = (operator.name, name, device, counts, *[array.dtype for array in arrays], *attrs.items())
    known = _calls.get(key)
    call = known or _Call(operator, arrays, counts, attrs, name, device or "cpu")
    keep = False
    try:
        results, size = call.run(arrays)
        keep = call.is_reusable and size <= _MOST_BYTES
        return results
    finally:
        if keep != (known is not None):
            _remember(key, call if keep else None)


def forget_calls() -> None:
    with _changing_calls:
        _calls.clear()


def _remember(key: Hashable, call: _Call | None) -> None:
    with _changing_calls:
        if call is None:
            _calls.pop(key, None)
            return
        _calls[key] = call
        if len(_calls) > _MOST_CALLS:
            del _calls[next(iter(_calls))]


def _add_output(graph: Graph, name: str, result: Value | list[Value]) -> str | list[str]:
    if isinstance(result, Value):
        graph.output(name, result)
        return name
    names = _element_names(name, len(result))
    for key, value in zip(names, result, strict=True):
        graph.output(key, value)
    return names


def _element_names(name: str, count: int) -> list[str]:
    return [f"{name} {index}" for index in range(count)]
