"""The gradients of imported functions, beside TensorFlow's own."""

import numpy as np
import pytest
import tensorflow as tf
from import_helpers import DEVICES, any_size, assert_same, normal, trace

import sporadic

PLACES = [[0, 0], [0, 2], [0, 3], [2, 1], [3, 0], [3, 3]]
IDS = tf.SparseTensor(PLACES, tf.constant([4, -1, 0, 4, 2, 1], tf.int64), [5, 4])


def lookup(combiner, max_norm=None):
    def function(table, weights):
        given = IDS.with_values(tf.abs(weights))
        return tf.nn.safe_embedding_lookup_sparse(table, IDS, given, combiner, max_norm=max_norm)

    return function, [normal(5, 3), normal(6)]


def attention(features, left, right):
    rows, columns = np.transpose(PLACES)
    scores = tf.gather(features @ left, rows) + tf.gather(features @ right, columns)
    weights = tf.sparse.softmax(tf.SparseTensor(PLACES, tf.nn.leaky_relu(scores[:, 0]), [4, 4]))
    return tf.nn.elu(tf.sparse.sparse_dense_matmul(weights, features))


def straight_through(x):
    return tf.sigmoid(x + tf.stop_gradient(tf.round(x) - x)) * tf.reduce_logsumexp(x, 0)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        lookup("sum"),
        lookup("mean", max_norm=1.0),
        lookup("sqrtn"),
        (attention, [normal(4, 3), normal(3, 1), -normal(3, 1, scale=2)]),
        (straight_through, [normal(3, 4)]),
    ],
)
def test_they_agree(function, arguments):
    def loss(*tensors):
        return tf.tanh(function(*tensors))

    tensors = [tf.constant(argument) for argument in arguments]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        result = loss(*tensors)
    expected = [tf.convert_to_tensor(each).numpy() for each in tape.gradient(result, tensors)]

    graph = sporadic.from_tensorflow(trace(loss, *map(any_size, tensors)))
    extended = sporadic.differentiate(graph, *graph.outputs, graph.inputs)
    for device in DEVICES:
        feeds = dict(zip(graph.inputs, arguments, strict=True))
        outputs = sporadic.Session(extended, device).run(feeds)
        for name, theirs in zip(graph.inputs, expected, strict=True):
            assert_same(outputs[f"grad_{name}"], theirs)
