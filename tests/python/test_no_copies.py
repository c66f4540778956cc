"""Kernels read the caller's own memory, and the caller gets the kernel's: judged by address."""

import numpy as np
import pytest
from scipy import sparse

from sporadic import Coo, Csr, Graph, Session, ops
from test_arrays import NUMBERS, Foreign, OldForeign

pytestmark = pytest.mark.usefixtures("address_plugin")


def address(array):
    return array.ctypes.data


def addresses_seen(given, dtype, **options):
    """Where a run finds each part of `given`."""
    graph = Graph()
    value = graph.input("x", dtype, **options)
    parts = value._asdict() if isinstance(value, tuple) else {"x": value}
    for name, part in parts.items():
        graph.output(name, ops.TestAddresses(part))
    return {name: seen[0] for name, seen in Session(graph).run({"x": given}).items()}


@pytest.mark.parametrize("dtype", NUMBERS)
def test_arrays(dtype):
    data = np.ones((5, 3), dtype)[1:]
    data.flags.writeable = False
    assert addresses_seen(data, dtype) == {"x": address(data)}
    assert ops.TestAddresses(data)[0] == address(data)


@pytest.mark.parametrize("wrap", [Foreign, OldForeign, memoryview, np.ndarray.__dlpack__])
def test_dlpack_tensors_and_buffers(wrap):
    data = np.ones((5, 3), np.float32)[1:]
    assert addresses_seen(wrap(data), "float32") == {"x": address(data)}
    assert ops.TestAddresses(wrap(data))[0] == address(data)


def test_a_read_only_dlpack_tensor():
    data = np.frombuffer(bytes(16), np.int32)
    assert addresses_seen(Foreign(data), "int32") == {"x": address(data)}


def test_results():
    result = ops.TestAddresses(np.zeros(1))
    assert address(result) == address(np.from_dlpack(result)) == result[1]


def test_constants_and_variables_are_read_in_place_but_given_as_copies():
    graph = Graph()
    for name, value in ("c", graph.constant([1, 2])), ("v", graph.variable("v", [3, 4])):
        graph.output(name, value)
        graph.output(f"at {name}", ops.TestAddresses(value))
    session = Session(graph)
    first, second = session.run(), session.run()
    for name in "c", "v":
        assert first[f"at {name}"][0] == second[f"at {name}"][0] != address(first[name])


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
def test_scipy_csr(kind, index_dtype):
    matrix = kind(np.eye(3))
    matrix.indptr = matrix.indptr.astype(index_dtype)
    matrix.indices = matrix.indices.astype(index_dtype)
    for given in matrix, Csr(matrix.indptr, matrix.indices, matrix.data, matrix.shape):
        seen = addresses_seen(given, "float64", layout="csr", index_dtype=index_dtype)
        assert seen["indptr"] == address(matrix.indptr)
        assert seen["indices"] == address(matrix.indices)
        assert seen["values"] == address(matrix.data)


def test_coo():
    matrix = sparse.coo_array(np.eye(3))
    assert addresses_seen(matrix, "float64", layout="coo")["values"] == address(matrix.data)
    parts = Coo(np.array([[0, 1]]), np.array([2.0]), np.array([2, 2]))
    assert list(addresses_seen(parts, "float64", layout="coo").values()) == [*map(address, parts)]


@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
def test_results_as_scipy(echo, index_dtype):
    csr = echo(sparse.eye_array(3), "float64", layout="csr", index_dtype=index_dtype)
    matrix = csr.to_scipy()
    assert [*map(address, (matrix.indptr, matrix.indices, matrix.data))] == [*map(address, csr[:3])]
    coo = echo(matrix, "float64", layout="coo")
    matrix = coo.to_scipy()
    assert (address(matrix.row), address(matrix.data)) == (*map(address, coo[:2]),)
