"""TensorFlow's safe lookup runs as one node, which gives and refuses what its many nodes do."""

import numpy as np
import pytest
import tensorflow as tf
from import_helpers import any_size, assert_same, normal, ports, trace

import sporadic

ROWS = 10
# By row: ordinary, empty, one negative id, all negative, no positive weight, and empty at the end.
PLACES = [(0, 0), (0, 2), (2, 0), (2, 1), (2, 2), (3, 1), (4, 0), (4, 1)]
IDS = [1, 9, -1, 4, 0, -2, 5, 6]
WEIGHTS = [0.5, 2, 3, 1.5, 0.25, 1, 0, -1]


def bags(rank, weighted, ids=IDS):
    """The first entries of six bags. At rank 3, those are two groups of three."""
    indices = np.array(PLACES[: len(ids)], np.int64).reshape(-1, 2)
    if rank == 3:
        indices = np.column_stack([*divmod(indices[:, 0], 3), indices[:, 1]])
    shape = [6, 3] if rank == 2 else [2, 3, 3]
    values = [np.array(ids, np.int64), np.array(WEIGHTS[: len(ids)], np.float32)]
    return [tf.SparseTensor(indices, part, shape) for part in values[: 1 + weighted]]


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("default_id", [None, 3])
@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
def test_a_safe_lookup_is_fused(combiner, default_id, weighted, rank):
    table = tf.constant(normal(ROWS, 5))

    def lookup(*arguments):
        return tf.nn.safe_embedding_lookup_sparse(
            table, *arguments, combiner=combiner, default_id=default_id
        )

    graph = sporadic.from_tensorflow(trace(lookup, *map(any_size, bags(rank, weighted))))
    fused, plain = sporadic.Session(graph), sporadic.Session(graph, fuse=False)
    assert str(fused).count("SafeEmbeddingLookup") == 1
    assert "SparseFillEmptyRows" not in str(fused)
    assert "Fused" not in str(plain)

    def run(session, ids):
        feeds = dict(zip(graph.inputs, ports(bags(rank, weighted, ids)), strict=True))
        (result,) = session.run(feeds).values()
        return result

    for ids in (IDS, [], [-1] * len(IDS)):
        assert_same(run(fused, ids), run(plain, ids))
    for session in (fused, plain):
        with pytest.raises(sporadic.Error, match=rf"= {ROWS} is outside \[0, {ROWS}\)"):
            run(session, [1, ROWS])

    # An entry that is dropped for its weight may hold any id.
    unweighed = [*IDS[:-1], ROWS]
    if weighted and combiner != "sum":
        assert_same(run(fused, unweighed), run(plain, unweighed))
    else:
        for session in (fused, plain):
            with pytest.raises(sporadic.Error, match="is outside"):
                run(session, unweighed)


@pytest.mark.parametrize("combiner", ["sum", "mean"])
def test_max_norm_clips_the_table_once(combiner):
    table = tf.constant(normal(ROWS, 5))

    def lookup(ids):
        return tf.nn.safe_embedding_lookup_sparse(table, ids, combiner=combiner, max_norm=2.0)

    given = bags(2, False)
    graph = sporadic.from_tensorflow(trace(lookup, *map(any_size, given)))
    session = sporadic.Session(graph)
    assert "SafeEmbeddingLookup" in str(session)
    assert "Sqrt" not in str(session)
    (result,) = session.run(dict(zip(graph.inputs, ports(given), strict=True))).values()
    assert_same(result, lookup(*given).numpy())


def test_ragged_ids_are_not_padded_to_the_longest_row():
    table = tf.constant(normal(ROWS, 5))

    def lookup(ids, splits):
        ragged = tf.RaggedTensor.from_row_splits(ids, splits, validate=False)
        return tf.nn.safe_embedding_lookup_sparse(table, ragged)

    graph = sporadic.from_tensorflow(trace(lookup, *[tf.TensorSpec([None], tf.int64)] * 2))
    session = sporadic.Session(graph, memory_limit=1 << 20)
    for lengths in ([2, 0, 3, 3, 0], [0], [2000] + [0, 1] * 1000):
        given = np.resize(IDS, sum(lengths)), np.cumsum([0, *lengths])
        (result,) = session.run(dict(zip(graph.inputs, given, strict=True))).values()
        assert_same(result, lookup(*given).numpy())
