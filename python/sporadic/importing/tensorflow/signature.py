"""Binds a concrete function's arguments, captures and results to a graph's names."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

import sporadic
from sporadic.importing.draft import Draft
from sporadic.importing.nodes import DTYPES, Kind, Node, Tensor
from sporadic.importing.proof import Proof
from sporadic.importing.refusals import no_dtype, refusal
from sporadic.importing.rows import Verify

from .trial import prove
from .values import Opaque, shape_of
from .walk import inline
from .weights import array_of


class _Port(NamedTuple):
    """An input or output: one of TensorFlow's tensors, or the three of a SparseTensor."""

    name: str
    spec: Any

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.spec, tf.SparseTensorSpec)

    def parts(self) -> list[Any]:
        return list(tf.nest.flatten(self.spec, expand_composites=True))


def import_function(function: Any, sample: Verify, trainable: bool) -> sporadic.Graph:
    if not isinstance(function, tf.types.experimental.ConcreteFunction):
        raise sporadic.Error(
            f"got a {type(function).__name__}; expected a concrete function, as from "
            "tf.function(f).get_concrete_function(...) or a SavedModel's signatures"
        )
    g = Draft(trainable)
    arguments = [tensor for port in _inputs(function) for tensor in _declare(g, port)]
    captures = list(_captures(g, function))
    ports = _outputs(function)
    # A function that was ever differentiated has more outputs, for its gradient.
    returned = function.graph.outputs[: sum(len(port.parts()) for port in ports)]
    results = iter(inline(g, function.graph, [*arguments, *captures], returned))
    outputs = {port.name: [next(results) for _ in port.parts()] for port in ports}
    proof = Proof("TensorFlow", g, [tensor.node for tensor in arguments], outputs)
    if sample is not False:
        prove(proof, function, captures, sample)
    return proof.graph


def _declare(g: Draft, port: _Port) -> list[Tensor]:
    dtype, layout = port.spec.dtype.name, "coo" if port.is_sparse else "dense"
    attrs = {"dtype": dtype, "shape": shape_of(port.spec.shape), "layout": layout}
    node = Node(Kind.INPUT, port.name, attrs=attrs)
    if dtype not in DTYPES:
        node = refusal("Placeholder", port.name, no_dtype(dtype))
        g.effects.append(node)
    return [Tensor(node, i, p.dtype.name, shape_of(p.shape)) for i, p in enumerate(port.parts())]


def _captures(g: Draft, function: Any) -> Iterator[Tensor]:
    names = {id(v.handle): v.name.removesuffix(":0") for v in function.variables}
    frozen = {id(v.handle) for v in function.variables if not v.trainable}
    for captured in function.captured_inputs:
        dtype, name = captured.dtype.name, names.get(id(captured), "captured")
        if tf.is_symbolic_tensor(captured):
            node = refusal("Placeholder", captured.name, "it is captured from another graph")
        elif dtype in DTYPES:
            yield g.constant(array_of(captured), dtype, name)
            continue
        elif dtype == "resource":
            attrs = {"handle": captured, "is_frozen": id(captured) in frozen}
            node = Node(Opaque.RESOURCE, name, attrs=attrs)
        else:
            node = refusal("Const", name, no_dtype(dtype))
        yield Tensor(node, 0, dtype, shape_of(captured.shape))


def _inputs(function: Any) -> list[_Port]:
    fed = function.inputs[: len(function.inputs) - len(function.captured_inputs)]
    arguments, keywords = function.structured_input_signature or ((), {})
    if not arguments and all(isinstance(spec, tf.TensorSpec) for spec in keywords.values()):
        # A SavedModel's signature. Only this private list has its names unchanged and in order.
        names = function._arg_keywords or [tensor.op.name for tensor in fed]
        return [_Port(n, tf.TensorSpec(t.shape, t.dtype)) for n, t in zip(names, fed, strict=True)]

    ports: list[_Port] = []
    for argument in (*arguments, *(keywords[key] for key in sorted(keywords))):
        for path, spec in _leaves(argument):
            first = fed[sum(len(port.parts()) for port in ports)]
            name = getattr(spec, "name", None) or _join([_parameter_name(first), *path])
            ports += _split(name, spec)
    return ports


def _parameter_name(placeholder: Any) -> str:
    named = placeholder.op.node_def.attr.get("_user_specified_name")
    return str(placeholder.op.name if named is None else named.s.decode())


def _outputs(function: Any) -> list[_Port]:
    results = function.structured_outputs
    ports: dict[str, _Port] = {}
    for path, spec in _leaves(results):
        name = _join(path if path and isinstance(path[0], str) else ["output", *(path or [0])])
        for port in _split(name, spec):
            while port.name in ports:
                port = port._replace(name=f"{port.name}_")
            ports[port.name] = port
    return list(ports.values())


def _leaves(structure: Any) -> Iterator[tuple[Sequence[str | int], Any]]:
    """The path and spec of each tensor in nested lists and dicts, in TensorFlow's order."""
    paths = tf.__internal__.nest.yield_flat_paths(structure)
    for path, leaf in zip(paths, tf.nest.flatten(structure), strict=True):
        if isinstance(leaf, tf.TypeSpec):
            yield path, leaf
        elif isinstance(leaf, tf.Tensor | tf.__internal__.CompositeTensor):
            yield path, tf.type_spec_from_value(leaf)


def _split(name: str, spec: Any) -> list[_Port]:
    """A graph has no ragged or other composite ports, so each of their parts gets a dense one."""
    port = _Port(name, spec)
    if isinstance(spec, tf.TensorSpec) or port.is_sparse:
        return [port]
    parts = port.parts()
    suffixes = list(map(str, range(len(parts))))
    if isinstance(spec, tf.RaggedTensorSpec):
        levels = [f"row_splits_{level}" for level in range(spec.ragged_rank)]
        suffixes = ["values", *(["row_splits"] if len(levels) == 1 else levels)]
    return [_Port(f"{name}_{suffix}", part) for suffix, part in zip(suffixes, parts, strict=True)]


def _join(path: Iterable[str | int]) -> str:
    return "_".join(map(str, path))
