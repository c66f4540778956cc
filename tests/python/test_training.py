"""Gradients and optimisers."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import sporadic
from sporadic import Adagrad, Adam, Error, Graph, RowSparse, Session, Sgd, ops


def test_a_sparse_operand_gets_a_number_for_each_entry():
    matrix = scipy.sparse.random_array((7, 5), density=0.3, format="csr", rng=0)
    features = np.random.default_rng(0).normal(size=(5, 3))
    graph = Graph()
    a = graph.input("a", "float64", layout="csr")
    x = graph.constant(features, "x")
    y = ops.CSRMM(a, x)
    graph.output("y", y)
    extended = sporadic.differentiate(graph, "y", ["a", "x"])
    assert list(graph.outputs) == ["y"]
    for name, gradient in zip(["grad_a", "grad_x"], sporadic.gradients(y, [a, x]), strict=True):
        graph.output(name, gradient)

    for each in graph, extended, pickle.loads(pickle.dumps(extended)):
        outputs = Session(each).run({"a": matrix})
        np.testing.assert_allclose(outputs["grad_a"], features.sum(1)[matrix.indices])
        np.testing.assert_allclose(outputs["grad_x"], matrix.T @ np.ones((7, 3)))


def test_a_table_gets_its_touched_rows():
    graph = Graph()
    table = graph.variable("table", np.ones((100, 2)))
    scale = graph.variable("scale", 3.0)
    loss = ops.Mul(ops.Gather(table, [70, 4, 70]), scale)
    for_table, for_scale = sporadic.row_sparse_gradients(loss, [table, scale])
    assert isinstance(for_table, RowSparse)
    graph.output("rows", for_table.rows)
    graph.output("values", for_table.values)
    sporadic.apply_gradient(table, for_table, Sgd(0.5))
    sporadic.apply_gradient(scale, for_scale, Sgd(0.25))
    session = Session(graph)
    outputs = session.run()
    assert (outputs["rows"].tolist(), outputs["values"].tolist()) == ([70, 4], [[6, 6], [3, 3]])
    assert session.state()["table"][[70, 4, 5], 0].tolist() == [-2, -0.5, 1]
    assert session.state()["scale"] == 1.5


def adam_by_hand(w, steps):
    m = v = 0
    for step in range(1, steps + 1):
        m, v = 0.5 * m + 0.5 * 2 * w, 0.75 * v + 0.25 * (2 * w) ** 2
        w = w - 0.1 * m / (1 - 0.5**step) / (np.sqrt(v / (1 - 0.75**step)) + 0.01)
    return w


def adagrad_by_hand(w, steps):
    total = 2
    for _ in range(steps):
        total = total + (2 * w) ** 2
        w = w - 0.1 * 2 * w / (np.sqrt(total) + 0.01)
    return w


@pytest.mark.parametrize("device", ["cpu", "gpu-emulated"])
@pytest.mark.parametrize(
    ("make", "by_hand"),
    [
        (Sgd, lambda w, steps: w * 0.8**steps),
        (lambda rate: Adagrad(rate, initial_accumulator=2, epsilon=0.01), adagrad_by_hand),
        (lambda rate: Adam(rate, beta1=0.5, beta2=0.75, epsilon=0.01), adam_by_hand),
    ],
)
def test_each_setting_reaches_its_optimiser(device, make, by_hand):
    start = np.array([1.0, -3.0])
    graph = Graph()
    w = graph.variable("w", start)
    rate = graph.input("rate", "float64", [])
    sporadic.minimize(ops.Mul(w, w), graph.variables.values(), make(rate))
    session = Session(graph, device)
    for _ in range(3):
        session.run({"rate": 0.1})
    np.testing.assert_allclose(session.state()["w"], by_hand(start, 3), rtol=1e-12)
    assert list(graph.variables) == list(session.state())


def test_refusals():
    graph = Graph()
    x = graph.input("x", "float32", [2])
    sparse = graph.input("sparse", "float32", layout="coo")
    rounded = ops.Cast(ops.Cast(x, dtype="int32", name="whole"), dtype="float32")
    with pytest.raises(Error, match=r'node "whole" \(Cast\) gives int32'):
        sporadic.gradients(rounded, [x])
    with pytest.raises(Error, match=r"wrt\[1\] belongs to another graph"):
        sporadic.gradients(x, [x, Graph().input("x", "float32")])
    with pytest.raises(Error, match="of is of type ndarray"):
        sporadic.gradients(np.ones(2), [x])
    with pytest.raises(TypeError, match="wrt must be a list"):
        sporadic.gradients(x, sparse)
    with pytest.raises(TypeError, match="wrt must be a list"):
        sporadic.differentiate(graph, "y", "x")
    with pytest.raises(TypeError, match="expected an Sgd"):
        sporadic.minimize(x, [x], Adam)
    with pytest.raises(Error, match="variable"):
        sporadic.minimize(x, [x], Adam())


def test_a_trained_model_is_served_from_its_checkpoint_or_frozen(tmp_path):
    def model():
        graph = Graph()
        table = graph.variable("table", np.zeros(5, np.float32))
        graph.output("score", ops.Gather(table, graph.input("ids", "int64", [None])))
        return graph

    training = model()
    loss = ops.Abs(ops.Sub(training.outputs["score"], training.input("labels", "float32")))
    sporadic.minimize(loss, [training.variables["table"]], Adam(0.25))
    trainer = Session(training)
    trainer.run({"ids": [1, 3], "labels": [1, -1]})
    trainer.save_state(tmp_path / "checkpoint.npz")
    trainer.freeze().save(tmp_path / "model.sporadic")

    restored = Session(model())
    restored.load_state(tmp_path / "checkpoint.npz")
    for server in (restored, Session(sporadic.load(tmp_path / "model.sporadic"))):
        for _ in range(2):
            assert server.run({"ids": [0, 1, 3]})["score"] == pytest.approx([0, 0.25, -0.25])
