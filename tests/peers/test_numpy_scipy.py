"""NumPy and SciPy read the files that the program writes, and it reads theirs."""

import bz2
import gzip
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

PROGRAM = os.environ.get("SPORADIC_PROGRAM", Path(__file__).parents[2] / "build/bin/sporadic")
MATRICES = os.environ.get("SPORADIC_MATRICES")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SPARSE_DTYPES = ["bool", *INTEGERS, "float32", "float64", "complex64", "complex128"]
DENSE_DTYPES = [*SPARSE_DTYPES, "float16"]


@pytest.fixture
def convert(tmp_path):
    """Passes a file through a graph whose one input, declared as `spec`, is its output."""

    def run(source, extension, **spec):
        graph = {"version": 1, "inputs": {"x": spec}, "nodes": [], "outputs": {"y": "x"}}
        graph_path = tmp_path / "graph.json"
        graph_path.write_text(json.dumps(graph))
        result = tmp_path / f"result{extension}"
        files = ["--input", f"x={source}", "--output", f"y={result}"]
        subprocess.run([PROGRAM, "run", graph_path, *files], check=True)
        return result

    return run


def random_array(dtype, shape):
    """Elements from the whole range of the dtype."""
    random = np.random.default_rng(0)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.integers(2, size=shape, dtype=dtype)
    data = random.bytes(int(np.prod(shape)) * dtype.itemsize)
    return np.nan_to_num(np.frombuffer(data, dtype)).reshape(shape)


def random_matrix(dtype):
    dense = random_array(dtype, (5, 7))
    dense[np.random.default_rng(1).random(dense.shape) < 0.6] = 0
    return dense


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", DENSE_DTYPES)
@pytest.mark.parametrize(("order", "endianness"), [("C", "<"), ("F", ">")])
def test_npy_keeps_every_number(convert, tmp_path, dtype, order, endianness):
    array = random_array(dtype, (2, 3, 4))
    np.save(tmp_path / "x.npy", array.astype(array.dtype.newbyteorder(endianness), order=order))
    assert_same(np.load(convert(tmp_path / "x.npy", ".npy", dtype=dtype)), array)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (2, 0, 3)])
def test_npy_keeps_scalar_and_empty_shapes(convert, tmp_path, shape):
    array = np.ones(shape)
    np.save(tmp_path / "x.npy", array)
    assert_same(np.load(convert(tmp_path / "x.npy", ".npy", dtype="float64")), array)


@pytest.mark.parametrize("strings", [["", "né", "\U0001f600 a"], [b"\xff", b"a\0b"]])
def test_npy_keeps_text_and_bytes(convert, tmp_path, strings):
    np.save(tmp_path / "x.npy", strings)
    assert_same(np.load(convert(tmp_path / "x.npy", ".npy", dtype="string")), np.array(strings))


def test_rounding_to_float16_is_numpys(convert, tmp_path):
    array = np.random.default_rng(0).normal(size=1000) * np.logspace(-9, 4, 1000)
    np.save(tmp_path / "x.npy", array)
    result = np.load(convert(tmp_path / "x.npy", ".npy", dtype="float16"))
    assert_same(result, array.astype(np.float16))


@pytest.mark.parametrize("dtype", SPARSE_DTYPES)
@pytest.mark.parametrize(("saved", "layout"), [("csr", "coo"), ("csc", "csr"), ("coo", "csr")])
def test_npz_keeps_every_number(convert, tmp_path, dtype, saved, layout):
    dense = random_matrix(dtype)
    sparse.save_npz(tmp_path / "x.npz", sparse.coo_matrix(dense).asformat(saved))
    result = sparse.load_npz(convert(tmp_path / "x.npz", ".npz", dtype=dtype, layout=layout))
    assert result.format == layout
    assert_same(result.toarray(), dense)


@pytest.mark.parametrize("shape", [(6,), (0, 3), (2, 3, 4)])
def test_npz_holds_any_rank(convert, tmp_path, shape):
    dense = random_array("bool", shape).astype(np.float32)
    sparse.save_npz(tmp_path / "x.npz", sparse.coo_array(dense))
    result = convert(tmp_path / "x.npz", ".npz", dtype="float32", layout="coo")
    assert_same(sparse.load_npz(result).toarray(), dense)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_npz_widens_16_bit_floats_for_scipy(convert, tmp_path, dtype):
    dense = np.float32([[0, 1.5], [-2, 0]])
    np.save(tmp_path / "x.npy", dense)
    result = convert(tmp_path / "x.npy", ".npz", dtype=dtype, layout="csr")
    assert_same(sparse.load_npz(result).toarray(), dense)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float32", "float64", "complex128"])
@pytest.mark.parametrize("layout", ["dense", "coo", "csr"])
def test_mtx_keeps_every_number(convert, tmp_path, dtype, layout):
    dense = random_matrix(dtype)
    io.mmwrite(tmp_path / "x.mtx", dense if layout == "dense" else sparse.coo_array(dense))
    result = io.mmread(convert(tmp_path / "x.mtx", ".mtx", dtype=dtype, layout=layout))
    assert_same((result if layout == "dense" else result.toarray()).astype(dtype), dense)


@pytest.mark.parametrize("symmetry", ["symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize("container", [np.array, sparse.coo_array])
def test_mtx_symmetries_expand_to_the_whole_matrix(convert, tmp_path, symmetry, container):
    half = np.arange(16).reshape(4, 4) ** 2 * (1 + 2j)
    mirrors = {"symmetric": half.T, "skew-symmetric": -half.T, "hermitian": half.T.conj()}
    whole = half + mirrors[symmetry]
    io.mmwrite(tmp_path / "x.mtx", container(whole), symmetry=symmetry)
    assert_same(np.load(convert(tmp_path / "x.mtx", ".npy", dtype="complex128")), whole)


@pytest.mark.parametrize(
    ("name", "pack"), [("x.mtx", bytes), ("x.mtx.gz", gzip.compress), ("x.mm.bz2", bz2.compress)]
)
@pytest.mark.parametrize(
    "text",
    [
        "coordinate double general by hand\n1 2 1\n1 2 1.5 % note",
        "coordinate real general\n2 2 3\n1 2 1.5 1700000000\n2 1-4\n2 2 2.5f",
        "coordinate pattern skew-symmetric\n2 2 1\n2 1 5",
        "coordinate real skew-symmetric\n2 2 2\n1 1 3\n2 1 4",
        "coordinate real hermitian\n2 2 1\n2 1 -Infinity",
        "array complex general\n2 1\n3-4\n1e-2 4j",
    ],
)
def test_mtx_is_as_lenient_as_mmread(convert, tmp_path, text, name, pack):
    (tmp_path / name).write_bytes(pack(f"%%MatrixMarket matrix {text}\n".encode()))
    expected = sparse.coo_array(io.mmread(tmp_path / name)).toarray().astype("complex128")
    result = io.mmread(convert(tmp_path / name, ".mtx.gz", dtype="complex128"))
    assert np.array_equal(result, expected)


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_txt_is_savetxt_and_loadtxt(convert, tmp_path, dtype):
    array = random_array(dtype, (100,))
    np.savetxt(tmp_path / "x.txt", array)
    assert_same(np.loadtxt(convert(tmp_path / "x.txt", ".txt", dtype=dtype), dtype=dtype), array)


@pytest.mark.skipif(not MATRICES, reason="SPORADIC_MATRICES names no folder")
@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize(
    "path",
    sorted(Path(MATRICES).glob("*.mtx")) if MATRICES else [None],
    ids=lambda path: path and path.name,
)
def test_matrices_have_their_expected_figures(convert, path, layout):
    """expected.json has rows, cols, nnz, sum and weighted_sum for each file name."""
    expected = json.loads((path.parent / "expected.json").read_text())[path.name]
    dtype = "complex128" if isinstance(expected["sum"], list) else "float64"
    matrix = sparse.load_npz(convert(path, ".npz", dtype=dtype, layout=layout)).tocoo()
    assert matrix.shape == (expected["rows"], expected["cols"])
    assert matrix.nnz == expected["nnz"]
    rows, columns = matrix.row.astype(np.int64), matrix.col.astype(np.int64)
    assert np.all(np.diff(rows * expected["cols"] + columns) > 0)
    for figure, weights in [("sum", 1), ("weighted_sum", (rows + 1) * (2 * columns + 1))]:
        terms = matrix.data * weights
        error = abs(terms.sum() - complex(*np.atleast_1d(expected[figure])))
        assert error <= 1e-13 * np.abs(terms).sum(), figure
