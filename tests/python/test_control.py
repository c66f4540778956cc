"""Loops and branches, written as Python functions or as graphs."""

import pickle

import numpy as np
import pytest

import sporadic
from sporadic import Error, Graph, Session, Step, ops


def test_a_recurrent_layer_matches_numpy():
    random = np.random.default_rng(0)
    weights = random.normal(size=(20, 20)).astype(np.float32) / 5
    graph = Graph()
    x, first = (
        graph.input("x", "float32", [None, None, 20]),
        graph.input("h", "float32", [None, 20]),
    )

    def step(i, h):
        h = ops.Tanh(ops.Add(ops.MatMul(h, weights), ops.Gather(x, i)))
        return Step([h], stacked=[h])

    (last,), (states,) = sporadic.loop(step, [first], count=ops.Gather(ops.TensorShape(x), 0))
    graph.output("last", last)
    graph.output("states", states)
    session = Session(pickle.loads(pickle.dumps(graph)))
    for length in 0, 1, 9:
        feeds = {
            "x": random.normal(size=(length, 3, 20)).astype(np.float32),
            "h": np.ones((3, 20), np.float32),
        }
        expected = [feeds["h"]]
        for row in feeds["x"]:
            expected.append(np.tanh(expected[-1] @ weights + row))
        got = session.run(feeds)
        np.testing.assert_allclose(got["last"], expected[-1], atol=1e-5)
        np.testing.assert_allclose(got["states"].ravel(), np.ravel(expected[1:]), atol=1e-5)


def test_a_condition_ends_a_loop_whose_value_grows():
    graph = Graph()
    words = graph.input("words", "string", [1])

    def step(i, words):
        words = ops.Concat([words, words])
        return Step(words, condition=ops.Gather(ops.TensorShape(words), 0) < 5)

    (grown,), _ = sporadic.loop(step, [words], shapes=[[None]])
    graph.output("y", grown)
    assert Session(graph).run({"words": ["a"]})["y"].tolist() == [b"a"] * 8


def test_only_the_chosen_branch_runs():
    graph = Graph()
    x = graph.input("x", "float32", [None])
    is_empty = ops.Gather(ops.TensorShape(x), 0) == 0
    graph.output("y", sporadic.cond(is_empty, lambda: -1, lambda: ops.Gather(x, 0)))
    session = Session(graph)
    assert [session.run({"x": x})["y"] for x in ([], [4, 5])] == [-1, 4]


def test_a_value_of_a_body_is_refused_outside_it():
    graph = Graph()
    x, leaked = graph.input("x", "float32", []), []

    def branch():
        leaked.append(ops.Neg(x))
        return leaked[-1]

    sporadic.cond(x > 0, branch, lambda: x)
    with pytest.raises(ZeroDivisionError):
        sporadic.cond(x > 0, lambda: [branch(), 1 / 0], lambda: x)
    again = ops.Neg(ops.Cast(x, dtype="int8"), name=leaked[0].name)
    assert again.dtype == "int8"
    for value in leaked:
        with pytest.raises(Error, match="was made within a body"):
            ops.Abs(value)


def test_an_endless_loop_stops_at_the_timeout():
    graph = Graph()
    (y,), _ = sporadic.loop(lambda i, x: Step(x, condition=True), [graph.input("x", "int64", [])])
    graph.output("y", y)
    with pytest.raises(Error) as refusal:
        Session(graph).run({"x": 1}, timeout=0.05)
    assert refusal.value.kind == "cancelled"


def test_a_graph_serves_as_a_body_and_is_copied():
    body = Graph()
    body.input("i", "int64", [])
    x = body.input("x", "float64")
    body.output("next", ops.Mul(x, 2))
    graph = Graph()
    graph.output("y", ops.Loop(3, None, [graph.input("x", "float64")], body=body).carried[0])
    body.output("stacked", x)
    assert Session(graph).run({"x": 1})["y"] == 8
    assert ops.Loop(3, None, [1.0], body=body).stacked[0].tolist() == [1, 2, 4]
    with pytest.raises(Error, match="expected graph"):
        ops.Loop(3, body="x * 2")


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (lambda i, x: [x, x], {"count": 2}, "gives 2 carried values, not 1"),
        (lambda i, x: x, {}, "needs a count or a condition"),
        (lambda i, x: x, {"condition": True}, "must give the next one"),
        (lambda i, x: i, {"count": 2}, r"the next carried\[0\] is int64"),
        (lambda i, x: x, {"count": 2, "shapes": []}, "got 0 shapes"),
    ],
)
def test_a_wrong_loop_is_refused(step, options, message):
    with pytest.raises(Error, match=message):
        sporadic.loop(step, [Graph().input("x", "float32", [])], **options)
