"""TensorFlow: operators called eagerly, and the traced functions that Sporadic imports."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.sparse import csr_array

import inputs
from inputs import Array, Bags, Coo, GcnTraining, Layer, Word2vecTraining
from peers.form import Form, in_turn


def raw(op: str, compared: int = 1, /, **arguments: Any) -> Form:
    """An operator, with the arrays among `arguments` as tensors, and its first outputs."""

    def as_tensor(argument: Any) -> Any:
        return tf.constant(argument) if isinstance(argument, np.ndarray) else argument

    function, converted = getattr(tf.raw_ops, op), tf.nest.map_structure(as_tensor, arguments)
    return Form(lambda: function(**converted), lambda result: tf.nest.flatten(result)[:compared])


def raw_to_csr(op: str, /, **arguments: Any) -> Form:
    def parts(matrix: Any) -> Any:
        return tf.raw_ops.CSRSparseMatrixComponents(
            csr_sparse_matrix=matrix, index=0, type=tf.float32
        )

    return Form(raw(op, **arguments).call, parts)


def as_csr(matrix: csr_array) -> Any:
    parts = inputs.as_coo(matrix).named("indices", "values", "dense_shape")
    return tf.raw_ops.SparseTensorToCSRSparseMatrix(**parts)


def start(threads: int) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)


def csr_product(matrix: csr_array, x: Array, constant: bool) -> Iterator[Form]:
    yield raw("SparseMatrixMatMul", a=as_csr(matrix), b=x)


def coo_product(a: Coo, x: Array) -> Iterator[Form]:
    yield raw("SparseTensorDenseMatMul", **a.prefixed("a"), b=x)


def square(matrix: csr_array) -> Iterator[Form]:
    a = as_csr(matrix)
    yield raw_to_csr("SparseMatrixSparseMatMul", a=a, b=a, type=tf.float32)


def transpose(matrix: csr_array) -> Iterator[Form]:
    yield raw_to_csr("SparseMatrixTranspose", input=as_csr(matrix), type=tf.float32)


def coo_add(a: Coo, b: Coo) -> Iterator[Form]:
    yield raw("SparseAdd", 2, **a.prefixed("a"), **b.prefixed("b"), thresh=np.array(0, np.float32))


def reorder(x: Coo) -> Iterator[Form]:
    yield raw("SparseReorder", 2, **x.prefixed("input"))


def softmax(x: Coo) -> Iterator[Form]:
    yield raw("SparseSoftmax", **x.prefixed("sp"))


def fill_empty_rows(arguments: dict[str, Array]) -> Iterator[Form]:
    yield raw("SparseFillEmptyRows", 4, **arguments)


def embedding(table: Array, bags: Bags) -> Iterator[Form]:
    yield raw("SparseSegmentMean", data=table, indices=bags.ids, segment_ids=bags.segment_ids)


def embedding_grad(grad: Array, bags: Bags) -> Iterator[Form]:
    entries = {"indices": bags.ids, "segment_ids": bags.segment_ids}
    yield raw("SparseSegmentMeanGrad", grad=grad, **entries, output_dim0=bags.vocabulary)


def cross(arguments: dict[str, Any]) -> Iterator[Form]:
    yield raw("SparseCross", 3, **arguments, internal_type="string")


def list_diff(x: Array, y: Array) -> Iterator[Form]:
    yield raw("ListDiff", 2, x=x, y=y)


def intersection(a: Array, b: Array) -> Iterator[Form]:
    yield raw("DenseToDenseSetOperation", 3, set1=a, set2=b, set_operation="intersection")


def ragged_to_tensor(arguments: dict[str, Any]) -> Iterator[Form]:
    yield raw("RaggedTensorToTensor", **arguments)


def traced(function: Any, requests: list[list[Array]]) -> Iterator[Form]:
    tensors = [[tf.constant(array) for array in request] for request in requests]

    # This executor spares a graph of small nodes the hand-overs between threads.
    def on_one_thread(*request: Any) -> Any:
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            return function(*request)

    yield Form(in_turn(function, tensors))
    yield Form(in_turn(on_one_thread, tensors), note="single-threaded executor")


def gcn(matrix: csr_array, features: Array, first: Layer, second: Layer) -> Iterator[Form]:
    """Eagerly, since tracing loses the shape of a CSR matrix that is fed."""
    a = as_csr(matrix)
    x, w1, b1, w2, b2 = map(tf.constant, (features, *first, *second))

    def infer() -> Any:
        hidden = tf.nn.relu(tf.nn.bias_add(tf.raw_ops.SparseMatrixMatMul(a=a, b=x @ w1), b1))
        return tf.nn.bias_add(tf.raw_ops.SparseMatrixMatMul(a=a, b=hidden @ w2), b2)

    yield Form(infer)


def gcn_epoch(start: GcnTraining) -> Iterator[Form]:
    a, x = (tf.SparseTensor(*inputs.as_coo(each)) for each in (start.adjacency, start.features))
    times = tf.sparse.sparse_dense_matmul

    def trainer(rate: float) -> Any:
        w1, w2 = weights = [tf.Variable(w) for w in start.weights]
        moments = [[tf.Variable(tf.zeros_like(w)) for _ in "mv"] for w in weights]
        count, betas = tf.Variable(0.0), (0.9, 0.999)

        def step() -> Any:
            with tf.GradientTape() as tape:
                hidden = tf.nn.relu(
                    times(a, times(x.with_values(tf.nn.dropout(x.values, rate)), w1))
                )
                logits = tf.gather(times(a, tf.nn.dropout(hidden, rate) @ w2), start.nodes)
                losses = tf.nn.sparse_softmax_cross_entropy_with_logits(start.labels, logits)
                loss = tf.reduce_mean(losses) + start.weight_decay * tf.nn.l2_loss(w1)
            powers = tf.pow(betas, count.assign_add(1))
            for w, (m, v), grad in zip(weights, moments, tape.gradient(loss, weights), strict=True):
                tf.raw_ops.ResourceApplyAdam(
                    var=w.handle,
                    m=m.handle,
                    v=v.handle,
                    beta1_power=powers[0],
                    beta2_power=powers[1],
                    lr=start.learning_rate,
                    beta1=betas[0],
                    beta2=betas[1],
                    # It adds epsilon to the root of the uncorrected moment.
                    epsilon=1e-8 * tf.sqrt(1 - powers[1]),
                    grad=grad,
                )
            return loss

        return tf.function(step, autograph=False)

    def losses(_timed: Any) -> list[Any]:
        step = trainer(0)
        return [tf.stack([step() for _ in range(start.compared)])]

    yield Form(trainer(start.dropout), losses)


def word2vec_step(start: Word2vecTraining) -> Iterator[Form]:
    batches = [tuple(map(tf.constant, batch)) for batch in start.batches]
    upcoming, width = itertools.cycle(batches), start.batches[0].candidates.shape[1]
    signature = [tf.TensorSpec([None, columns], tf.int64) for columns in (1, width)]

    def trainer(draws: bool) -> Any:
        vectors, contexts = tables = [tf.Variable(table) for table in start.tables]
        sums = [tf.Variable(tf.zeros_like(table)) for table in tables]

        def step(words: Any, candidates: Any) -> Any:
            if draws:
                points = tf.random.uniform([tf.size(words) * (width - 1)], dtype=tf.float64)
                noise = tf.searchsorted(start.noise, points, out_type=tf.int64)
                candidates = tf.concat([candidates[:, :1], tf.reshape(noise, [-1, width - 1])], 1)
            with tf.GradientTape() as tape:
                logits = tf.reduce_sum(
                    tf.gather(vectors, words) * tf.gather(contexts, candidates), 2
                )
                labels = tf.broadcast_to(tf.eye(1, width), tf.shape(logits))
                loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))
            for table, accum, grad in zip(tables, sums, tape.gradient(loss, tables), strict=True):
                rows, places = tf.unique(grad.indices)
                tf.raw_ops.ResourceSparseApplyAdagradV2(
                    var=table.handle,
                    accum=accum.handle,
                    lr=start.learning_rate,
                    epsilon=start.epsilon,
                    grad=tf.math.unsorted_segment_sum(grad.values, places, tf.size(rows)),
                    indices=rows,
                )
            return loss

        return tf.function(step, signature, autograph=False)

    def losses(_timed: Any) -> list[Any]:
        step = trainer(draws=False)
        return [tf.stack([step(*batch) for batch in batches[: start.compared]])]

    timed = trainer(draws=True)
    yield Form(lambda: timed(*next(upcoming)), losses)
