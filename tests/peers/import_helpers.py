"""Runs a function in TensorFlow and as an imported graph, and compares the results."""

import inspect
import json

import numpy as np
import tensorflow as tf

import sporadic
from sporadic.import_tensorflow import main

DEVICES = ["cpu", "gpu-emulated"]


def normal(*shape, scale=1.0):
    """The same numbers for the same shape, whichever tests ran before."""
    return np.random.default_rng([len(shape), *shape]).normal(0, scale, shape).astype(np.float32)


def call(op_type, *inputs, **attrs):
    op = getattr(tf.raw_ops, op_type)
    return op(**dict(zip(inspect.signature(op).parameters, inputs, strict=False)), **attrs)


def trace(function, *specs):
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def any_size(argument):
    """The spec of a tensor's dtype and rank."""
    spec = tf.type_spec_from_value(argument)
    dims = [None] * spec.shape.rank
    if isinstance(spec, tf.RaggedTensorSpec):
        return tf.RaggedTensorSpec(dims, spec.dtype, spec.ragged_rank, spec.row_splits_dtype)
    return type(spec)(dims, spec.dtype)


def ports(structure):
    """The tensors in a structure, as a graph takes and gives them."""
    for leaf in tf.nest.flatten(structure):
        parts = [np.asarray(part) for part in tf.nest.flatten(leaf, expand_composites=True)]
        yield from [sporadic.Coo(*parts)] if isinstance(leaf, tf.SparseTensor) else parts


def assert_same(actual, expected, tolerance=1e-5):
    if isinstance(expected, sporadic.Coo):
        assert isinstance(actual, sporadic.Coo)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, tolerance)
    elif expected.dtype.kind in "OS":
        assert actual.shape == expected.shape
        assert actual.tolist() == expected.tolist()
    elif expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected, strict=True)
    else:
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


def assert_agrees(graph, function, batches):
    """On each device, for each batch: a tuple of the function's arguments."""
    sessions = [sporadic.Session(graph, device) for device in DEVICES]
    for arguments in batches:
        feeds = dict(zip(graph.inputs, ports(arguments), strict=True))
        expected = list(ports(function(*arguments)))
        for session in sessions:
            for ours, theirs in zip(session.run(feeds).values(), expected, strict=True):
                assert_same(ours, theirs)


def assert_imports(function, specs, batches):
    traced = trace(function, *specs)
    graph = sporadic.from_tensorflow(traced)
    assert_agrees(graph, traced, batches)
    return graph


def import_folder(folder, *options):
    """By way of the command line and its files."""
    assert main([str(folder), str(folder / "graph.json"), *options]) == 0
    return sporadic.load(folder / "graph.json")


def assert_saved_model_imports(folder, feeds, signature="serving_default"):
    """Each of the feeds maps the names of the signature's inputs to tensors."""
    graph = import_folder(folder, "--signature", signature)
    sessions = [sporadic.Session(graph, device) for device in DEVICES]
    model = tf.saved_model.load(str(folder))
    for feed in feeds:
        expected = model.signatures[signature](**{k: tf.constant(v) for k, v in feed.items()})
        for session in sessions:
            results = session.run({name: np.asarray(tensor) for name, tensor in feed.items()})
            assert results.keys() == expected.keys()
            for name, tensor in expected.items():
                assert_same(results[name], *ports(tensor))


def assert_imports_both_ways(folder, owner, function, specs, batches):
    """As it is traced, and after it was saved with the object that owns its variables."""
    traced = trace(function, *specs)
    assert_agrees(sporadic.from_tensorflow(traced), traced, batches)
    tf.saved_model.save(owner, str(folder), traced)
    names = [tensor.op.name for tensor in traced.inputs]
    parts = (tf.nest.flatten(arguments, expand_composites=True) for arguments in batches)
    assert_saved_model_imports(folder, [dict(zip(names, p, strict=False)) for p in parts])


def operators_of(graph, folder):
    """The operator of each node that is left once a session has simplified the graph."""
    sporadic.Session(graph).freeze().save(folder / "graph.json")
    return [node["op"] for node in json.loads((folder / "graph.json").read_text())["nodes"]]
