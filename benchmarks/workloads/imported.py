"""The rows that are traced in TensorFlow and imported, so that both run the same function."""

import functools
import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import sporadic
from inputs import SEED, Array, dense, layer, seeded, words, zipf
from peers.form import Task
from workloads.features import WIDTH
from workloads.workload import Model, Workload

EXAMPLE = Path(__file__).parents[2] / "examples/wide_and_deep/export.py"
CATEGORY_VALUES = 10_000
KNOWN_VALUES = 9_000
MISSING = 0.2
REQUESTS = 16


def tensorflow() -> Any:
    """Imported late, since it takes seconds and most rows can do without it."""
    import tensorflow

    return tensorflow


def trace(body: Callable[..., Any], specs: list[Any]) -> tuple[Any, sporadic.Graph]:
    function = tensorflow().function(body, autograph=False).get_concrete_function(*specs)
    return function, sporadic.from_tensorflow(function)


def workload(
    function: Any, graph: sporadic.Graph, requests: list[list[Array]], entries: int
) -> Workload:
    first, *later = (dict(zip(graph.inputs, request, strict=True)) for request in requests)
    model = Model(graph, first, later_feeds=later)
    return Workload(model, ["output_0"], Task("traced", function, requests), entries)


def request(vocabulary: int) -> Workload:
    """One row of 20 ids."""
    tf, count = tensorflow(), 20
    table = tf.Variable(dense(seeded(), vocabulary, WIDTH))

    # A SavedModel's signature takes a sparse tensor like this, in parts.
    def pool(indices: Any, ids: Any, shape: Any) -> Any:
        return tf.nn.safe_embedding_lookup_sparse(table, tf.SparseTensor(indices, ids, shape))

    function, graph = trace(
        pool, [tf.TensorSpec(dims, tf.int64) for dims in ([None, 2], [None], [2])]
    )
    function.table = table  # A traced function does not keep its variables alive.
    indices = np.stack(np.divmod(np.arange(count), count), axis=1)
    arrays = [indices, zipf(seeded(), count, vocabulary), np.array([1, count])]
    return workload(function, graph, [arrays], count)


@functools.cache
def example() -> tuple[Any, sporadic.Graph]:
    """The example's wide-and-deep model, with random weights."""
    tf, source = tensorflow(), runpy.run_path(str(EXAMPLE))
    tf.random.set_seed(SEED)
    model = source["WideAndDeep"](words(np.arange(KNOWN_VALUES)).tolist())
    names = source["COUNTS"] + source["CATEGORIES"]

    def score(*columns: Any) -> Any:
        return tf.sigmoid(model.logits(dict(zip(names, columns, strict=True))))

    function, graph = trace(score, [tf.TensorSpec([None], tf.string, name) for name in names])
    function.model = model
    return function, graph


def click_log(names: Iterable[str], batch: int) -> list[list[Array]]:
    """Some requests. Criteo's columns I1 to I13 hold counts, and the others categories."""
    rng, size = seeded(), REQUESTS * batch

    def column(name: str) -> Array:
        if name.startswith("I"):
            cells = rng.geometric(0.02, size).astype("S8")
        else:
            cells = words(zipf(rng, size, CATEGORY_VALUES))
        return np.where(rng.random(size) < MISSING, b"", cells).astype(object).reshape(-1, batch)

    return [list(request) for request in zip(*map(column, names), strict=True)]


def wide_and_deep(batch: int) -> Workload:
    function, graph = example()
    return workload(function, graph, click_log(graph.inputs, batch), batch)


def columns(count: int, batch: int) -> Workload:
    """Hashed strings, each column with a table of its own, and two layers."""
    tf, rng, width = tensorflow(), seeded(), 8
    tables = [tf.Variable(dense(rng, CATEGORY_VALUES, width) - 0.5) for _ in range(count)]
    hidden, last = layer(rng, count * width, 64), layer(rng, 64, 1)

    def embed(table: Any, column: Any) -> Any:
        present = tf.sparse.from_dense(column[:, None])
        ids = present.with_values(tf.strings.to_hash_bucket_fast(present.values, CATEGORY_VALUES))
        return tf.nn.safe_embedding_lookup_sparse(table, ids)

    def score(*cells: Any) -> Any:
        x = tf.concat(list(map(embed, tables, cells)), axis=1)
        return tf.sigmoid(tf.nn.relu(x @ hidden.weights + hidden.bias) @ last.weights + last.bias)

    specs = [tf.TensorSpec([None], tf.string, f"C{k}") for k in range(count)]
    function, graph = trace(score, specs)
    function.tables = tables
    return workload(function, graph, click_log(graph.inputs, batch), count * batch)
