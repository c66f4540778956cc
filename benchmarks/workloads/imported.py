"""The rows that are traced in TensorFlow and imported, so that both run the same function."""

import functools
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import sporadic
from inputs import SEED, Array, dense, seeded, words, zipf
from peers.form import Task
from workloads.features import WIDTH
from workloads.workload import Model, Workload

EXAMPLE = Path(__file__).parents[2] / "examples/wide_and_deep/export.py"
CATEGORY_VALUES = 10_000
KNOWN_VALUES = 9_000
MISSING = 0.2


def tensorflow() -> Any:
    """Imported late, since it takes seconds and most rows can do without it."""
    import tensorflow

    return tensorflow


def trace(body: Callable[..., Any], specs: list[Any]) -> tuple[Any, sporadic.Graph]:
    function = tensorflow().function(body, autograph=False).get_concrete_function(*specs)
    return function, sporadic.from_tensorflow(function)


def workload(function: Any, graph: sporadic.Graph, arrays: list[Array], entries: int) -> Workload:
    model = Model(graph, dict(zip(graph.inputs, arrays, strict=True)))
    return Workload(model, ["output_0"], Task("traced", function, arrays), entries)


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
    return workload(function, graph, arrays, count)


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


def click_log_column(rng: np.random.Generator, name: str, batch: int) -> Array:
    """Criteo's columns I1 to I13 hold counts, and C1 to C26 categories."""
    if name.startswith("I"):
        column = rng.geometric(0.02, batch).astype("S8")
    else:
        column = words(zipf(rng, batch, CATEGORY_VALUES))
    return np.where(rng.random(batch) < MISSING, b"", column).astype(object)


def wide_and_deep(batch: int) -> Workload:
    function, graph = example()
    rng = seeded()
    return workload(
        function, graph, [click_log_column(rng, name, batch) for name in graph.inputs], batch
    )
