"""Dense tensors on their way in and out."""

import array
import ctypes
import gc
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest

import sporadic
from sporadic import Error, Graph, Session, ops

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = [
    "bool",
    *INTEGERS,
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


class Foreign:
    """A tensor of another framework, which offers nothing but DLPack."""

    def __init__(self, data):
        self.data = data

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)


class OldForeign(Foreign):
    def __dlpack__(self):
        return self.data.__dlpack__()


def altered_capsule(data, offset, byte):
    """The DLPack capsule of `data`, with one byte of its DLTensor changed."""
    capsule = data.__dlpack__()
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_uint8.from_address(address + offset).value = byte
    return capsule


DEVICE_TYPE, TYPE_CODE = 8, 20


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5,), (2, 1, 2, 1, 2, 3)])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_dtype_keeps_its_bits(echo, dtype, shape):
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    bits = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, size, np.uint8)
    given = bits.view(dtype).reshape(shape)
    got = echo(given, dtype)
    assert (type(got), got.dtype, got.shape) == (np.ndarray, given.dtype, shape)
    assert got.tobytes() == given.tobytes()


def misaligned(data):
    shifted = np.frombuffer(bytearray(data.nbytes + 1), data.dtype, offset=1).reshape(data.shape)
    shifted[...] = data
    assert not shifted.flags.aligned
    return shifted


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        misaligned,
        lambda data: np.repeat(data, 2, axis=1)[:, ::2],
        lambda data: data[::-1].copy()[::-1],
        lambda data: data.astype(data.dtype.newbyteorder()),
        lambda data: misaligned(data.astype(data.dtype.newbyteorder())),
        lambda data: data.view(np.recarray),
        memoryview,
        Foreign,
        OldForeign,
        lambda data: Foreign(np.asfortranarray(data)),
        lambda data: Foreign(data[::-1].copy()[::-1]),
    ],
)
@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
def test_any_layout_in_memory_is_read(echo, dtype, disguise):
    data = np.arange(12).reshape(3, 4).astype(dtype)
    np.testing.assert_array_equal(echo(disguise(data), dtype), data, strict=True)
    np.testing.assert_array_equal(ops.Transpose(disguise(data), perm=[1, 0]), data.T, strict=True)


def test_other_spellings_of_an_array(echo):
    assert echo(np.broadcast_to(np.int8(7), (2, 2)), "int8").tolist() == [[7, 7], [7, 7]]
    assert echo(np.array([1, -2], np.longlong), "int64").tolist() == [1, -2]
    assert echo(array.array("f", [1.5]), "float32").tolist() == [1.5]
    assert echo(np.float16(2), "float16").shape == ()
    assert echo(np.arange(3).__dlpack__(), "int64").tolist() == [0, 1, 2]
    assert echo(Foreign(np.zeros((0, 3))), "float64").shape == (0, 3)
    assert echo(Foreign(np.array(True)), "bool").tolist() is True


def test_masked_elements_are_refused(echo):
    assert echo(np.ma.array([1.0, 2.0]), "float64").tolist() == [1, 2]
    with pytest.raises(Error, match="masked elements"):
        echo(np.ma.array([1.0, 2.0], mask=[0, 1]), "float64")


def test_any_byte_but_zero_is_true():
    flags = np.array([0, 2, 255, 1], np.uint8).view(bool)
    assert ops.NonZero(flags).tolist() == [[1], [2], [3]]
    assert ops.LogicalNot(flags).view(np.uint8).tolist() == [1, 0, 0, 0]


def test_bfloat16_arrives_by_dlpack(echo):
    data = np.array([1.5, -2], ml_dtypes.bfloat16)
    capsule = altered_capsule(data.view(np.uint16), TYPE_CODE, 4)
    np.testing.assert_array_equal(echo(capsule, "bfloat16"), data, strict=True)


def test_dlpack_tensors_that_cannot_be_read(echo):
    data = np.zeros(2, np.float32)
    with pytest.raises(Error, match=r'input "x": .* device 2; move it to the host'):
        echo(altered_capsule(data, DEVICE_TYPE, 2), "float32")
    with pytest.raises(Error, match="type 9, in 1 lanes, is no dtype"):
        echo(altered_capsule(data, TYPE_CODE, 9), "float32")
    with pytest.raises(Error, match="no DLPack form"):
        echo(Foreign(np.array(["a"])), "string")
    capsule = data.__dlpack__()
    echo(capsule, "float32")
    with pytest.raises(Error, match="used before"):
        echo(capsule, "float32")


@pytest.mark.parametrize(
    "given",
    [
        ["é", ""],
        ["é".encode(), b""],
        ("é", b""),
        np.array(["é", ""]),
        np.array(["é", ""], ">U3"),
        np.array(["é".encode(), b""]),
        np.array(["é", ""], np.dtypes.StringDType()),
        np.array(["é", "skipped", b""], object)[::2],
    ],
)
def test_strings_return_as_bytes(echo, given):
    got = echo(given, "string")
    assert (got.dtype, got.tolist()) == (object, [b"\xc3\xa9", b""])


def test_strings_keep_every_byte(echo):
    given = [[b"\xff\xfe", b"a\0b"], [b"end\0", b"\0"]]
    assert echo(given, "string").tolist() == given
    assert echo("alone\0", "string").tolist() == b"alone\0"
    assert echo([], "string").shape == (0,)


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        ([0.5, 1], "bfloat16"),
        ([[1, 2], [3, 4]], "int8"),
        ([1, 2**64 - 1], "uint64"),
        ([-(2**63), 2**63 - 1], "int64"),
        ([1, 0], "bool"),
        (2.0, "int32"),
        (range(3), "complex64"),
        ([[], []], "int32"),
    ],
)
def test_literals_take_the_declared_dtype(echo, given, dtype):
    np.testing.assert_array_equal(echo(given, dtype), np.array(given, dtype), strict=True)


@pytest.mark.parametrize(
    ("given", "dtype", "message"),
    [
        (np.zeros(2), "float32", r"got float64\[2\]; expected float32"),
        (np.float64(1), "float32", r"got float64\[\]; expected float32"),
        ([1, 2.5], "int32", r"element \[1\]: 2.5 does not fit int32"),
        ([300], "uint8", "300 does not fit uint8"),
        ([-1, 2**63], "uint64", "no integer dtype holds both -1 and"),
        (1e300, "float32", "does not fit float32"),
        (1j, "float32", "does not fit float32"),
        (2**64, "uint64", "numbers of up to 64 bits"),
        ([[1], [2, 3]], "int32", "differ in length"),
        ([1, "a"], "string", "all be strings"),
        ([1, None], "float32", "must all be numbers"),
        (["1"], "int32", "got string; expected int32"),
        (["a", 1], "string", "element 1 is of type int; expected str or bytes"),
        (np.empty(1, object), "string", "element 0 is of type NoneType"),
        (["\udc80"], "string", "element 0 cannot be encoded as UTF-8"),
        (np.zeros(1, np.longdouble), "float64", "not one of our dtypes"),
        (np.zeros(1, "datetime64[s]"), "int64", "not one of our dtypes"),
        (np.zeros(1, "i4,i4"), "int64", "not one of our dtypes"),
        (np.zeros(1, ml_dtypes.float8_e5m2), "uint8", "not one of our dtypes"),
        (None, "float32", "type NoneType; expected a dense tensor"),
        ({}, "float32", "type dict; expected a dense tensor"),
    ],
)
def test_refusals_name_the_input(echo, given, dtype, message):
    with pytest.raises(Error, match=f'^input "x": .*{message}'):
        echo(given, dtype)


def test_a_result_is_the_callers_to_write_and_keep():
    graph = Graph()
    graph.output("y", ops.Neg(graph.input("x", "int64")))
    session = Session(graph)
    first = session.run({"x": [1, 2]})["y"]
    first += 10
    for _ in range(200):
        session.run({"x": [3, 4]})
    del session, graph
    gc.collect()
    assert first.tolist() == [9, 8]


def test_a_result_never_views_an_input(echo):
    given = np.arange(4)
    for got in echo(given, "int64"), ops.Reshape(given, [2, 2]):
        assert got.flags.writeable
        assert not np.shares_memory(got, given)


@pytest.mark.parametrize("name", ["constant", "variable", "folded", "reshaped", "twin", "state"])
def test_writing_to_a_result_changes_nothing_else(name):
    graph = Graph()
    constant, variable = graph.constant(np.arange(4)), graph.variable("v", np.arange(4))
    twin = ops.Abs(variable)
    graph.output("constant", constant)
    graph.output("variable", variable)
    graph.output("folded", ops.Abs(constant))
    graph.output("reshaped", ops.Reshape(variable, [4]))
    graph.output("twin", twin)
    graph.output("other twin", twin)
    session = Session(graph)
    results = session.run() | {"state": session.state()["v"]}
    results.pop(name)[:] = 7
    for other in *results.values(), *session.run().values():
        assert other.tolist() == [0, 1, 2, 3]


def test_constants_and_state_are_copies():
    data = np.arange(3)
    graph = Graph()
    graph.output("c", graph.constant(data))
    graph.variable("v", data)
    graph.output("w", graph.variable("w", np.zeros(3, np.int64)))
    session = Session(graph)
    session.set_state({"w": data})
    data[:] = 9
    assert [array.tolist() for array in session.run().values()] == [[0, 1, 2], [0, 1, 2]]


@pytest.mark.parametrize("wrap", [lambda data: data, Foreign, lambda data: data[::2]])
def test_no_input_is_kept(wrap):
    graph = Graph()
    graph.output("y", ops.Neg(graph.input("x", "float64", [None])))
    session = Session(graph)
    good, bad = np.zeros(4), np.zeros((4, 1))
    watched = weakref.ref(good), weakref.ref(bad)
    session.run({"x": wrap(good)})
    with pytest.raises(Error):
        session.run({"x": wrap(bad)})
    del good, bad
    gc.collect()
    assert [watcher() for watcher in watched] == [None, None]


def test_runs_leak_no_object():
    graph = Graph()
    graph.output("y", graph.input("x", "string", layout="coo"))
    session = Session(graph)
    inputs = {"x": sporadic.Coo(np.array([[0], [1]]), ["some", "words"], np.array([2]))}

    def blocks_after(runs):
        for _ in range(runs):
            session.run(inputs)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(100)
    assert blocks_after(2000) - before < 100


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [
        ([2**63 + 1, 5], "uint64"),
        ([np.uint64(2**53 + 1), -1], "int64"),
        ([np.int64(2**53 + 1), np.uint64(2)], "int64"),
        ([2**53 + 1, 2.0], "int64"),
        ([2.0, 2**64 - 1], "uint64"),
    ],
)
def test_no_id_in_a_mixed_list_is_rounded(echo, ids, dtype):
    assert echo(ids, dtype).tolist() == [int(n) for n in ids]
    assert echo([ids, ids], dtype).tolist() == [[int(n) for n in ids]] * 2


@pytest.mark.parametrize("ids", [[2**63 + 1, -1], [2**53 + 1, 0.5]])
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_list_that_no_integers_hold_is_refused(echo, ids, dtype):
    with pytest.raises(Error, match='input "x"'):
        echo(ids, dtype)


def test_no_float_among_the_literals_rounds_an_id(echo):
    odd = 2**60 + 1
    assert echo([odd, 1 + 0j], "int64").tolist() == [odd, 1]
    for call in (
        lambda: ops.Equal([odd], [2.0**60]),
        lambda: ops.Concat([[-odd], [1.0]]),
        lambda: ops.Select(True, odd, 0.0),
    ):
        with pytest.raises(Error, match=f"{odd} would be rounded"):
            call()
    assert ops.Add(2**60, 0.0) == 2.0**60


def test_a_masked_array_in_a_list_is_refused():
    with pytest.raises(Error, match="masked"):
        ops.Neg([np.ma.array([1.0, 2.0], mask=[0, 1])])
