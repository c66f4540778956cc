"""Sparse tensors, as parts and as SciPy's matrices."""

import numpy as np
import pytest
from scipy import sparse

from sporadic import Coo, Csr, Error, Graph, Session, ops

DENSE = np.array([[0, 1, 0], [0, 0, 0], [2, 0, 3], [0, 4, 0]], np.float32)
FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]


@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("layout", "index_dtype"), [("coo", "int64"), ("csr", "int32"), ("csr", "int64")]
)
def test_every_scipy_format_feeds_either_layout(echo, kind, form, layout, index_dtype):
    got = echo(kind(DENSE).asformat(form), "float32", [4, None], layout, index_dtype)
    assert type(got) is {"coo": Coo, "csr": Csr}[layout]
    assert (got.indices.dtype, got.dense_shape.dtype) == (index_dtype, index_dtype)
    assert got.to_scipy().format == layout
    np.testing.assert_array_equal(got.to_scipy().toarray(), DENSE, strict=True)


@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (2, 5)])
def test_a_matrix_without_entries(echo, layout, shape):
    got = echo(sparse.csr_array(shape), "float64", layout=layout).to_scipy()
    assert (got.shape, got.nnz) == (shape, 0)


@pytest.mark.parametrize("shape", [(12,), (2, 2, 3)])
def test_coo_of_other_ranks(echo, shape):
    got = echo(sparse.coo_array(DENSE.reshape(shape)), "float32", layout="coo")
    np.testing.assert_array_equal(got.to_scipy().toarray(), DENSE.reshape(shape))


def test_entries_keep_their_stored_order(echo):
    matrix = sparse.coo_array(([1.0, 2.0, 0.0], ([1, 0, 1], [0, 1, 0])), shape=(2, 2))
    got = echo(matrix, "float64", layout="coo")
    assert (got.indices.tolist(), got.values.tolist()) == ([[1, 0], [0, 1], [1, 0]], [1, 2, 0])


def test_parts_may_be_literals_or_any_integers(echo):
    got = echo(Coo(np.array([[1, 2]], np.uint8), ["a"], (2, 3)), "string", layout="coo")
    assert [part.tolist() for part in got] == [[[1, 2]], [b"a"], [2, 3]]
    got = echo(Csr(np.array([0, 1]), np.array([2]), [5], np.array([1, 3])), "int8", layout="csr")
    assert [part.tolist() for part in got] == [[0, 1], [2], [5], [1, 3], [0, 1]]
    assert [part.dtype.name for part in got] == ["int32", "int32", "int8", "int32", "int32"]


def test_a_batch_of_matrices(echo):
    batch = Csr([0, 1, 2, 0, 1, 1], [1, 0, 0], [1.0, 2.0, 3.0], [2, 2, 2], [0, 2, 3])
    assert ops.CSRSparseMatrixToDense(batch).tolist() == [[[0, 1], [2, 0]], [[3, 0], [0, 0]]]
    got = echo(batch, "float32", layout="csr")
    assert [part.tolist() for part in got] == list(batch)
    with pytest.raises(Error, match="one matrix"):
        got.to_scipy()


@pytest.mark.parametrize(
    ("given", "layout", "message"),
    [
        (DENSE, "csr", "got a dense tensor; expected csr"),
        (sparse.csr_array(DENSE), "dense", "got a csr tensor; expected dense"),
        (Coo([[0, 0]], [1], [1, 1]), "csr", "got a coo tensor; expected csr"),
        (sparse.csr_array(DENSE.astype(float)), "csr", "values: got float64"),
        (sparse.coo_array(DENSE.ravel()), "csr", "expected a matrix"),
        (Csr([0, 1], np.array([2**31]), [1], [1, 1]), "csr", "indices: .* does not fit int32"),
        (Coo(np.zeros((1, 2)), [1], [1, 1]), "coo", "indices: got float64; expected integers"),
        (Coo([[0]], None, [1]), "coo", "values: .* NoneType"),
        (Coo([[0]], [1], [-1]), "coo", "negative"),
    ],
)
def test_refusals(echo, given, layout, message):
    with pytest.raises(Error, match=f'^input "x": .*{message}'):
        echo(given, "float32", layout=layout)


def test_sparse_constants_and_variables():
    graph = Graph()
    graph.output("c", graph.constant(sparse.csc_array(DENSE)))
    graph.output("v", graph.variable("v", sparse.coo_array(DENSE)))
    session = Session(graph)
    session.set_state({"v": sparse.csr_array(2 * DENSE)})
    results = session.run()
    np.testing.assert_array_equal(results["c"].to_scipy().toarray(), DENSE)
    np.testing.assert_array_equal(results["v"].to_scipy().toarray(), 2 * DENSE)
    results["c"].to_scipy().data[:] = 0
    np.testing.assert_array_equal(session.run()["c"].to_scipy().toarray(), DENSE)


@pytest.mark.parametrize("form", ["coo", "csr"])
def test_a_matrix_stands_for_its_parts(form):
    matrix, x = sparse.coo_array(DENSE).asformat(form), np.arange(6, dtype=np.float32).reshape(3, 2)
    for product in ops.CSRMM, ops.SparseMatrixMatMul, ops.SparseTensorDenseMatmul:
        np.testing.assert_array_equal(product(matrix, x), DENSE @ x)
    square = ops.SparseMatrixSparseMatMul(matrix, matrix, transpose_b=True).to_sparse()
    np.testing.assert_array_equal(square.to_scipy().toarray(), DENSE @ DENSE.T)
    doubled = ops.SparseAdd(matrix, matrix, 0).to_sparse()
    np.testing.assert_array_equal(ops.SparseToDense(doubled), 2 * DENSE)
    rows = np.ones((4, 2), np.float32)
    np.testing.assert_array_equal(ops.SDDMM(matrix, rows, x), (rows @ x.T)[DENSE != 0])


def test_a_sparse_value_stands_for_its_parts():
    graph = Graph()
    matrix = graph.input("m", "float32", [None, None], "csr")
    graph.output("t", ops.SparseMatrixTranspose(matrix).to_sparse())
    graph.output("bare", matrix._replace(batch_pointers=None))
    results = Session(graph).run({"m": sparse.csr_array(DENSE)})
    np.testing.assert_array_equal(results["t"].to_scipy().toarray(), DENSE.T)
    assert results["bare"].batch_pointers is None


def test_lists_of_parts():
    pieces = [Coo([[0]], [1], [1]), Coo([[1]], [2.5], [2])]
    joined = ops.SparseConcat(*zip(*pieces, strict=True)).to_sparse()
    assert ops.SparseToDense(joined).tolist() == [1, 0, 2.5]


def test_lists_of_sparse_values():
    matrix = sparse.coo_array(DENSE)
    halves = ops.SparseSplit(0, matrix, num_split=2).to_sparse()
    assert [type(half) for half in halves] == [Coo, Coo]
    for joined in ops.SparseConcat(halves), ops.SparseConcat(sp_input=halves):
        np.testing.assert_array_equal(ops.SparseToDense(joined.to_sparse()), DENSE)
    with pytest.raises(Error, match="sp_input_indices must be a list of sparse tensors"):
        ops.SparseConcat(matrix)
    with pytest.raises(Error, match=r"sp_input\[1\]: got a dense tensor; expected coo"):
        ops.SparseConcat(sp_input=[matrix, DENSE])


def test_either_kind_of_column_may_be_left_out_of_a_cross():
    column = Coo([[0, 0]], ["a"], [1, 1])
    attrs = {"hashed_output": False, "hash_key": 0, "out_type": "string"}
    assert ops.SparseCross([column, column], **attrs).output_values.tolist() == [b"a_X_a"]
    assert ops.SparseCross([column], [[["b"]]], **attrs).output_values.tolist() == [b"a_X_b"]
    assert ops.SparseCross(dense_inputs=[[["b"]]], **attrs).output_values.tolist() == [b"b"]


def test_a_sparse_value_goes_by_the_name_of_its_group():
    matrix, ones = sparse.csr_array(DENSE), np.ones((3, 1), np.float32)
    np.testing.assert_array_equal(ops.CSRMM(dense=ones, x=matrix), DENSE @ ones)
    graph = Graph()
    fed = graph.input("m", "float32", [4, 3], "csr")
    graph.output("y", graph.apply("CSRMM", {"x": fed, "dense": ones})["output"])
    np.testing.assert_array_equal(Session(graph).run({"m": matrix})["y"], DENSE @ ones)
    with pytest.raises(Error, match="CSRMM: the input values is given twice"):
        ops.CSRMM(x=matrix, values=matrix.data, dense=ones)
    with pytest.raises(Error, match="CSRMM: x: got a dense tensor; expected csr"):
        graph.apply("CSRMM", {"x": DENSE, "dense": ones})


def test_an_operator_takes_the_parts_that_it_declares():
    matrix = sparse.csr_array(DENSE)
    np.testing.assert_array_equal(ops.SparseToDenseV2(matrix, 0), DENSE)
    assert ops.SparseReshape(matrix, [12]).y_indices.ravel().tolist() == [1, 6, 8, 10]
    assert ops.CSR2COO(matrix, 4).tolist() == [0, 2, 2, 3]
    # The dense shape comes after the dense operand.
    for shape in [], [DENSE.shape]:
        assert ops.CSRGather(matrix, 2 * DENSE, *shape).tolist() == [2, 4, 6, 8]
    with pytest.raises(Error, match="CSRGather"):
        ops.CSRGather(matrix, DENSE, [9, 9])


def test_a_sparse_tensor_in_the_wrong_place():
    coo = Coo([[0, 0]], [1.0], [1, 1])
    with pytest.raises(Error, match="CSRMM: indptr: got a coo tensor; expected csr"):
        ops.CSRMM(coo, DENSE)
    with pytest.raises(Error, match="Neg: x: got a sparse tensor"):
        ops.Neg(coo)
    with pytest.raises(Error, match="Neg: x: got a sparse tensor"):
        ops.Neg(x=sparse.csr_array(DENSE))
    with pytest.raises(Error, match="transposed_indices"):
        ops.Sspaddmm(coo, coo, [[1.0]], 1, 1)
    with pytest.raises(Error, match="not a whole sparse tensor"):
        ops.SparseReshape(coo.indices, coo.dense_shape, [-1]).to_sparse()
