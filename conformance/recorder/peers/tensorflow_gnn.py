"""The operators for graph networks in TensorFlow's terms, as in `tensorflow_functions`."""

from typing import Any

import tensorflow as tf


def _rows(indptr: Any, entries: Any) -> Any:
    return tf.RaggedTensor.from_row_splits(entries, indptr).value_rowids()


def _along_rows(x: Any, like: Any) -> Any:
    return tf.reshape(x, [*x.shape, *[1] * (like.ndim - x.ndim)])


def edges_to_csr(
    edges: Any, shape: Any, weights: Any, transpose: bool = False, self_loops: bool = False
) -> Any:
    rows, columns = tf.unstack(tf.cast(edges[::-1] if transpose else edges, tf.int64), 2)
    shape = tf.broadcast_to(tf.cast(shape, tf.int64), [2])
    weights = tf.ones(len(rows)) if weights is None else weights
    if self_loops:
        loops = tf.raw_ops.ListDiff(x=tf.range(shape[0]), y=rows[rows == columns]).out
        rows, columns = tf.concat([rows, loops], 0), tf.concat([columns, loops], 0)
        weights = tf.concat([weights, tf.ones(len(loops), weights.dtype)], 0)
    order = tf.argsort(rows, stable=True)
    matrix = tf.RaggedTensor.from_value_rowids(
        tf.gather(columns, order), tf.gather(rows, order), shape[0]
    )
    batch_pointers = tf.constant([0, len(rows)], tf.int64)
    return shape, batch_pointers, matrix.row_splits, matrix.values, tf.gather(weights, order)


def spmm(
    indptr: Any, indices: Any, values: Any, shape: Any, dense: Any, reduce: str = "sum"
) -> Any:
    rows = _rows(indptr, indices)
    messages = tf.gather(dense, indices) * _along_rows(values, dense)
    reduced = getattr(tf.math, f"unsorted_segment_{reduce}")(messages, rows, shape[0])
    return tf.where(_along_rows(indptr[1:] > indptr[:-1], reduced), reduced, 0)


def edge_sum(indptr: Any, indices: Any, a: Any, b: Any) -> Any:
    return tf.gather(a, _rows(indptr, indices)) + tf.gather(b, indices)


def segment_softmax(x: Any, segment_ids: Any, num_segments: Any) -> Any:
    members = tf.dynamic_partition(
        tf.range(len(x)), tf.cast(segment_ids, tf.int32), max(int(tf.squeeze(num_segments)), 1)
    )
    shares = [tf.nn.softmax(tf.gather(x, some), axis=0) for some in members if len(some)]
    if not shares or x.shape.num_elements() == 0:
        return x
    return tf.gather(tf.concat(shares, 0), tf.argsort(tf.concat(members, 0)))


def edge_softmax(indptr: Any, values: Any) -> Any:
    return segment_softmax(values, _rows(indptr, values), len(indptr) - 1)
