"""Makes real graphs of a draft's nodes: to infer, to evaluate, and as the result."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import sporadic
from sporadic._registry import find_operator

from .nodes import Array, Kind, Node, Tensor, Unsupported, ancestors

# Constants of up to this many elements are folded here. A session folds the rest when it loads.
SMALL = 256


def emit(inputs: Sequence[Node], outputs: Mapping[str, Sequence[Tensor]]) -> sporadic.Graph:
    """The graph of what the outputs need. An output is a tensor, or the three parts of COO."""
    graph = sporadic.Graph()
    results: dict[Node, list[Any]] = {}
    names = _Names(node.name for node in inputs)

    def value_of(tensor: Tensor) -> Any:
        return results[tensor.node][tensor.index]

    needed = [*inputs, *(tensor.node for parts in outputs.values() for tensor in parts)]
    for node in ancestors(needed):
        name = names.fresh(node.name)
        if node.op is Kind.INPUT:
            value = graph.input(name, **node.attrs)
            results[node] = list(value) if isinstance(value, sporadic.Coo) else [value]
        elif node.op is Kind.CONSTANT:
            results[node] = [graph.constant(node.attrs["value"], name)]
        else:
            results[node] = _apply(graph, node, name, value_of)

    output_names = _Names(outputs)
    for name, parts in outputs.items():
        values = [value_of(part) for part in parts]
        graph.output(
            output_names.fresh(name), sporadic.Coo(*values) if len(values) > 1 else values[0]
        )
    return graph


def infer(node: Node) -> list[Tensor]:
    """The outputs of a node. Refuses what its operator refuses."""
    graph = sporadic.Graph()
    values: dict[Tensor, Any] = {}
    for tensor in node.operands():
        if tensor.value is not None and tensor.value.size <= SMALL:
            values[tensor] = graph.constant(tensor.value)
        elif tensor not in values:
            values[tensor] = graph.input(f"input{len(values)}", tensor.dtype, tensor.shape)
    results = _apply(graph, node, "", values.__getitem__)
    return [Tensor(node, i, value.dtype, value.shape) for i, value in enumerate(results)]


def evaluate(tensor: Tensor, role: str) -> Array:
    """The value of a tensor that depends on constants alone."""
    if tensor.value is not None:
        return tensor.value
    if not all(node.op is Kind.CONSTANT or is_pure(node) for node in ancestors([tensor.node])):
        raise Unsupported(f"{role} is not constant")
    return np.asarray(sporadic.Session(emit([], {"y": [tensor]}), threads=1).run({})["y"])


def is_pure(node: Node) -> bool:
    return isinstance(node.op, str) and not find_operator(node.op).stateful


def _apply(
    graph: sporadic.Graph, node: Node, name: str, value_of: Callable[[Tensor], Any]
) -> list[Any]:
    inputs = {
        declared.name: list(map(value_of, given)) if isinstance(given, tuple) else value_of(given)
        for declared, given in zip(find_operator(str(node.op)).inputs, node.inputs, strict=True)
    }
    results = graph.apply(str(node.op), inputs, node.attrs, name=name).values()
    return [value for r in results for value in (r if isinstance(r, list) else [r])]


class _Names:
    """Hands out distinct, legal names. A reserved one goes to the first who asks for just that."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._reserved = set(reserved)
        self._taken: set[str] = set()
        self._numbers = Counter[str]()

    def fresh(self, wanted: str) -> str:
        name = stem = re.sub(r"[.\[\]]", "_", wanted) or "_"
        while name in self._taken or (name != wanted and name in self._reserved):
            self._numbers[stem] += 1
            name = f"{stem}_{self._numbers[stem]}"
        self._taken.add(name)
        return name
