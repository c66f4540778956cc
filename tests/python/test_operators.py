"""Python's operators and subscripts on values, and sparse results that chain."""

import gc
import operator

import numpy as np
import pytest
import scipy.sparse

import sporadic
from sporadic import _outputs, ops

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 7.5
MATRIX = scipy.sparse.csr_array(np.array([[0, 1, 2], [3, 0, 0], [4, 0, 5]], np.float32))
ROWS = X[0] / 8


def evaluate(function, *arrays, declare=lambda shape: [None] * len(shape)):
    graph = sporadic.Graph()
    values = [graph.input(f"x{i}", x.dtype, declare(x.shape)) for i, x in enumerate(arrays)]
    graph.output("y", function(*values))
    return sporadic.Session(graph).run({f"x{i}": x for i, x in enumerate(arrays)})["y"]


def check(function, *arrays, **options):
    np.testing.assert_array_equal(
        evaluate(function, *arrays, **options), function(*arrays), strict=True
    )


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "lt", "ge", "eq"]
)
def test_arithmetic_is_numpys_on_either_side(name):
    function = getattr(operator, name)
    check(lambda x: function(x, 0.5), X)
    check(lambda x: function(4, x), X)
    check(lambda x: function(X[0], x), X)
    check(function, X, X[1])


def test_the_other_operators():
    check(lambda x: -(abs(x) ** 2) + 2 ** (x - x), X)
    check(lambda x: (x > 0) & ~(x > 5) | (True ^ (x > -3)), X)
    check(lambda x: X[0].T @ x @ X[1].T, X)
    with pytest.raises(sporadic.Error, match="use //"):
        evaluate(lambda n: n / 2, np.arange(3))
    with pytest.raises(sporadic.Error, match=r"0\.5 does not fit int64"):
        evaluate(lambda n: n * 0.5, np.arange(3))
    with pytest.raises(TypeError, match="cannot be unpacked"):
        evaluate(list, X)


@pytest.mark.parametrize("declare", [lambda shape: shape, lambda shape: None])
def test_random_subscripts_are_numpys(declare):
    random = np.random.default_rng(1)
    items = [
        0,
        -1,
        1,
        None,
        ...,
        slice(None),
        slice(1, None),
        slice(None, None, -1),
        slice(-9, 2, 2),
        slice(2, 0),
        [1, -1, 0],
        [[0], [1]],
        [True, False],
        [],
    ]
    checked = 0
    for _ in range(400):
        key = tuple(items[i] for i in random.integers(len(items), size=random.integers(4)))
        try:
            expected = X[key]
        except IndexError:
            with pytest.raises(sporadic.Error):
                evaluate(lambda x, key=key: x[key], X, declare=declare)
            continue
        try:
            got = evaluate(lambda x, key=key: x[key], X, declare=declare)
        except sporadic.Error as error:
            assert "one array" in str(error) or "two subscripts" in str(error), key
            continue
        np.testing.assert_array_equal(got, expected, str(key), strict=True)
        checked += 1
    assert checked > 300


def test_subscripts_and_lists_may_hold_values():
    check(
        lambda x, i, ids: x[i, i : i + 2, ids[0]][ids], X, np.array(1, np.int32), np.array([-1, 0])
    )
    check(lambda x: x[x[:, 0, 0] > 0], X)
    assert evaluate(lambda x: ops.Reshape(x, [x.size(-1), -1, x.size(0)]), X).shape == (4, 3, 2)
    with pytest.raises(sporadic.Error, match="has no axis 3"):
        evaluate(lambda x: x.size(3), X)


def attention(adj, x):
    shares = ops.Dropout(ops.SparseMatrixSoftmax(ops.SDDMM(adj, x, x)), 0.0)
    return ops.SparseMatrixTranspose(ops.CSRMul(shares, 2)) @ x


def test_sparse_results_chain_on_arrays_and_in_graphs():
    scores = np.where(MATRIX.toarray() != 0, np.exp(ROWS @ ROWS.T), 0)
    expected = 2 * (scores / scores.sum(1, keepdims=True)).T @ ROWS
    np.testing.assert_allclose(attention(MATRIX, ROWS), expected, 1e-5)
    np.testing.assert_allclose(evaluate(lambda x: attention(MATRIX, x), ROWS), expected, 1e-5)
    np.testing.assert_allclose(evaluate(lambda x: MATRIX @ x, ROWS), MATRIX @ ROWS)

    graph = sporadic.Graph()
    coo = graph.input("coo", "float32", layout="coo")
    wide = ops.SparseConcat([ops.SparseDenseCwiseMul(coo, 3), ops.SparseReorder(coo)], concat_dim=1)
    graph.output("flat", ops.SparseReshape(wide, [1, -1]))
    flat = sporadic.Session(graph).run({"coo": ops.SparseReorder(MATRIX)})["flat"]
    dense = MATRIX.toarray()
    assert flat.to_scipy().toarray().tolist() == [np.hstack([3 * dense, dense]).ravel().tolist()]


def test_new_values_stay_plain_arrays_and_free_their_pattern():
    before = len(_outputs._patterns)
    values = ops.CSRMul(MATRIX, 2)
    assert type(values) is np.ndarray and len(_outputs._patterns) == before + 1
    del values
    gc.collect()
    assert len(_outputs._patterns) <= before
    matrix = ops.EdgesToCSR([[0, 1], [1, 1]], 2)
    assert matrix.to_scipy().toarray().tolist() == [[0, 1], [0, 1]]
    with pytest.raises(TypeError, match="several tensors"):
        matrix * 2


def test_some_outputs_and_cotangents():
    graph = sporadic.Graph()
    x, seed = graph.input("x", "float32", [2]), graph.input("seed", "float32", [2])
    graph.output("y", y := x * x)
    graph.output("one", sporadic.gradients(y, [x], seed)[0])
    graph.output("both", sporadic.gradients([y, 3 * x], [x], [[1, 10], None])[0])
    session = sporadic.Session(graph)
    results = session.run({"x": [1, 2]}, ["both", "y"])
    assert {k: v.tolist() for k, v in results.items()} == {"both": [5, 43], "y": [1, 4]}
    assert session.run({"x": [1, 2], "seed": [0, -1]}, outputs=["one"])["one"].tolist() == [0, -4]
    with pytest.raises(TypeError, match="a list of names"):
        session.run({"x": [1, 2]}, "y")
    with pytest.raises(sporadic.Error, match=r"cotangent.*does not broadcast"):
        sporadic.gradients(y, [x], [1, 2, 3])


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [  # After two steps from 1, against a gradient of 2.
        (sporadic.Sgd(0.5, momentum=0.5), -1.5),
        (sporadic.Sgd(0.5, momentum=0.5, nesterov=True), -2.25),
        (sporadic.Sgd(0.5, weight_decay=1), -1.25),
        (sporadic.Adagrad(3, weight_decay=1), -2),
        (sporadic.Adam(0.5, weight_decay=1, decoupled=True), -0.5),
    ],
)
@pytest.mark.parametrize("by_rows", [False, True])
def test_momentum_and_weight_decay(optimizer, expected, by_rows):
    graph = sporadic.Graph()
    w = graph.variable("w", np.ones(2))
    sporadic.minimize(ops.Gather(w, [0, 0]) if by_rows else w * 2, [w], optimizer)
    session = sporadic.Session(graph)
    session.run(), session.run()
    np.testing.assert_allclose(session.state()["w"], [expected, 1 if by_rows else expected], 1e-7)
