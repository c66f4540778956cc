"""Walks TensorFlow's functions, and hands each node that would run to its rule."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf
from tensorflow.python.framework.function_def_to_graph import function_def_to_graph

import sporadic
from sporadic.importing.draft import Draft
from sporadic.importing.nodes import DTYPES, Kind, Node, Tensor, Unsupported
from sporadic.importing.refusals import reason_of, refusal

from .grappler import new_origin, rewritten
from .replay import recorded
from .rules import RULES, Function, Rule
from .values import Opaque, origin_of, shape_of

# TensorFlow's graph optimiser sees through these.
_TRANSPARENT = {"Identity", "IdentityN", "PartitionedCall", "StatefulPartitionedCall"}


def inline(
    g: Draft, function: Any, arguments: Sequence[Tensor], outputs: Sequence[Any] | None = None
) -> list[Tensor]:
    """Adds the nodes of one of TensorFlow's function graphs, and returns its results.

    `outputs` are those of its tensors to return instead.
    """
    outputs = function.outputs if outputs is None else outputs
    operations = list(_operations(function, outputs))
    reads = Counter(t.name for op in operations for t in op.inputs)
    reads.update(output.name for output in outputs)

    def bound(theirs: Any, ours: Tensor) -> Tensor:
        origin = replace(
            origin_of(ours), is_shared=origin_of(ours).is_shared or reads[theirs.name] > 1
        )
        return replace(ours.refined(shape_of(theirs.shape)), origin=origin)

    tensors = {
        parameter.name: bound(parameter, argument)
        for parameter, argument in zip(function.inputs, arguments, strict=True)
    }
    caller = g.name
    for op in operations:
        g.name = op.name
        inputs = [tensors.get(x.name) or _from_a_cycle(x) for x in op.inputs]
        results = _lower(g, op, inputs, [i for i, y in enumerate(op.outputs) if reads[y.name]])
        if op.type not in _TRANSPARENT:
            results = recorded(g, op, inputs, results)
        for output, result in zip(op.outputs, results, strict=True):
            tensors.setdefault(output.name, bound(output, result))
    g.name = caller
    return [tensors[output.name] for output in outputs]


def _from_a_cycle(x: Any) -> Tensor:
    """A loop of TensorFlow 1 is one. It is refused for its own ops."""
    return Tensor(refusal(x.op.type, x.op.name, None), 0, x.dtype.base_dtype.name, None)


def _operations(function: Any, outputs: Sequence[Any]) -> Iterator[Any]:
    """Those that a call runs, each after all that it waits for."""
    fed = {tensor.name for tensor in function.inputs}
    # The last of its effects wait for the others, so the order is that of the traced code.
    roots = [*function.control_outputs, *(t.op for t in outputs if t.name not in fed)]
    pending = [(op, False) for op in reversed(roots)]
    visited = {tensor.op for tensor in function.inputs if len(tensor.op.outputs) == 1}
    while pending:
        op, is_ready = pending.pop()
        if is_ready:
            yield op
        elif op not in visited:
            visited.add(op)
            before = [*op.control_inputs, *(t.op for t in op.inputs if t.name not in fed)]
            pending += [(op, True), *((other, False) for other in reversed(before))]


def _lower(g: Draft, op: Any, inputs: list[Tensor], wanted: list[int]) -> list[Tensor]:
    """A node that is refused still has outputs, so that the walk goes on and finds the others."""
    reason: str | None = ""
    if op.type in RULES:
        try:
            return _follow(RULES[op.type], g, op, inputs, wanted)
        except (Unsupported, sporadic.Error, tf.errors.OpError) as error:
            reason = reason_of(error)
        opaque = (Kind.REFUSED, Opaque.UNKNOWN)
        if any(tensor.node.op in opaque and tensor.dtype not in DTYPES for tensor in inputs):
            reason = None
    node = refusal(op.type, op.name, reason, [*inputs, *_survey_functions(g, op)])
    if op.op_def.is_stateful or any(declared.is_ref for declared in op.op_def.input_arg):
        g.effects.append(node)
    return [
        Tensor(node, i, t.dtype.base_dtype.name, shape_of(t.shape))
        for i, t in enumerate(op.outputs)
    ]


def _follow(rule: Rule, g: Draft, op: Any, inputs: list[Tensor], wanted: list[int]) -> list[Tensor]:
    context = {"node": op, "wanted": wanted}
    attrs = {
        **_attributes(rule, g, op),
        **{key: context[key] for key in rule.takes if key in context},
    }
    if served := rewritten(g, op.type, inputs, **attrs):
        return [served]
    result = rule.lower(g, *_grouped(op, inputs), **attrs)
    results = [result] if isinstance(result, Tensor) else list(result or [])
    if "wanted" in attrs:
        given, left_out = dict(zip(wanted, results, strict=True)), refusal(op.type, op.name, "")
        results = [
            given.get(i) or Tensor(left_out, i, y.dtype.name, None)
            for i, y in enumerate(op.outputs)
        ]
    for output, tensor in zip(op.outputs, results, strict=True):
        if tensor.dtype != output.dtype.base_dtype.name:
            raise Unsupported(f"a result of {output.dtype.name} is not supported")
    if op.type in _TRANSPARENT:
        return results
    origin = new_origin(op.type, inputs, op.op_def.is_stateful)
    return [replace(tensor, origin=origin) for tensor in results]


def _grouped(op: Any, inputs: list[Tensor]) -> Iterator[Tensor | list[Tensor]]:
    """TensorFlow keeps the inputs in one sequence, even those that are declared as lists."""
    rest = iter(inputs)
    for declared in op.op_def.input_arg:
        if declared.number_attr:
            yield [next(rest) for _ in range(op.get_attr(declared.number_attr))]
        elif declared.type_list_attr:
            yield [next(rest) for _ in op.get_attr(declared.type_list_attr)]
        else:
            yield next(rest)


def _attributes(rule: Rule, g: Draft, op: Any) -> Mapping[str, Any]:
    """Those that the rule takes. Any other must be implied, harmless or at its default."""
    implied = {
        name
        for declared in (*op.op_def.input_arg, *op.op_def.output_arg)
        for name in (declared.type_attr, declared.number_attr, declared.type_list_attr)
    }
    taken = {}
    for attr in op.op_def.attr:
        if attr.name in rule.takes:
            taken[attr.name] = _plain(g, op, op.get_attr(attr.name))
        elif attr.name in implied or attr.name in rule.ignores:
            continue
        elif op.node_def.attr[attr.name] != attr.default_value:
            value = _plain(g, op, op.get_attr(attr.name))
            raise Unsupported(f"{attr.name}={value!r} is not supported")
    return taken


def _plain(g: Draft, op: Any, value: Any) -> Any:
    """An attribute in Python's own types; a function as one that inlines it."""
    match value, type(value).__name__:
        case list(), _:
            return [_plain(g, op, element) for element in value]
        case bytes(), _:
            return value.decode(errors="surrogateescape")
        case tf.DType(), _:
            return value.name
        case _, "TensorShapeProto":
            return shape_of(tf.TensorShape(value))
        case _, "NameAttrList":
            graph = _graph(op, value.name)
            return Function(graph, functools.partial(inline, g, graph))
    return value


def _graph(caller: Any, name: str) -> Any:
    scope = caller.graph
    while (function := scope._get_function(name)) is None:  # TensorFlow has no public way.
        scope = scope.outer_graph
    if hasattr(function, "graph"):
        return function.graph
    with scope.as_default():  # A model that a session saved has only the definition.
        return function_def_to_graph(function.cached_definition)


def _survey_functions(g: Draft, op: Any) -> Iterator[Tensor]:
    """The results of the functions that a refused node calls, which may hold more to report."""
    for attr in op.op_def.attr:
        if attr.type not in ("func", "list(func)"):
            continue
        for named in tf.nest.flatten(op.get_attr(attr.name)):
            function, source = _graph(op, named.name), Node(Opaque.UNKNOWN, op.name)
            parameters = enumerate(function.inputs)
            yield from inline(
                g, function, [Tensor(source, i, p.dtype.name, None) for i, p in parameters]
            )
