"""The functions of `sporadic.ops`."""

import inspect
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sporadic
from recorder.cases import PROJECT_CASES, find_files, input_names, optional_inputs, read_cases
from recorder.matching import mismatch
from recorder.tensor import Tensor
from sporadic import Error, Graph, _core, ops
from sporadic._functions import make_function

CASE_FILES = find_files([PROJECT_CASES])


def to_numpy(value):
    if isinstance(value, list):
        return [to_numpy(tensor) for tensor in value]
    return value.array.astype("bfloat16") if value.dtype == "bfloat16" else value.array


def from_numpy(value):
    if isinstance(value, list):
        return [from_numpy(array) for array in value]
    return Tensor.of("string" if value.dtype == object else value.dtype.name, value)


def to_graph(body, folder):
    inputs = {x["name"]: {"dtype": x["dtype"], "shape": x["shape"]} for x in body["inputs"]}
    graph = body | {"version": 1, "inputs": inputs, "outputs": dict(enumerate(body["outputs"]))}
    (folder / "body.json").write_text(json.dumps(graph))
    return sporadic.load(folder / "body.json")


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_eager_calls_conform(path: Path, tmp_path):
    for case in read_cases(path):
        call = case.call
        attrs = {
            name: to_graph(value, tmp_path) if isinstance(value, dict) else value
            for name, value in call.attrs.items()
        }
        given = {name: to_numpy(value) for name, value in call.inputs.items()}
        inputs = [given.get(name) for name in input_names(call.op)]
        if case.error is not None:
            with pytest.raises(Error, match=call.op):
                getattr(ops, call.op)(*inputs, **attrs)
            continue
        got = getattr(ops, call.op)(*inputs, **attrs)
        names = [output.name for output in sporadic.operators()[call.op].outputs] or case.outputs
        results = map(from_numpy, got if isinstance(got, tuple) else [got])
        assert mismatch(case, dict(zip(names, results, strict=True))) is None, case.name


def test_every_operator_has_a_documented_function():
    declarations = sporadic.operators()
    assert dir(ops) == list(declarations)
    for name, declared in declarations.items():
        function = getattr(ops, name)
        groups = dict.fromkeys(
            each.group for each in declared.inputs if each.layout in ("coo", "csr")
        )
        names = [
            *(each.name for each in declared.inputs),
            *groups,
            *(each.name for each in declared.attrs),
        ]
        assert function.__name__ == name
        assert " ".join(function.__doc__.split()).startswith(declared.summary)
        assert [key.removesuffix("_") for key in inspect.signature(function).parameters] == [
            *names,
            "name",
            "device",
        ]


def test_a_function_in_full():
    assert str(inspect.signature(ops.XlaSplitND)) == (
        "(input, *, N=None, num_splits, paddings=[], name='', device='')"
    )
    assert "num_splits: list of int, required" in ops.XlaSplitND.__doc__
    assert pickle.loads(pickle.dumps(ops.XlaSplitND)) is ops.XlaSplitND
    with pytest.raises(AttributeError, match='"CSRMM"'):
        _ = ops.CSRMN


def test_a_function_shows_its_groups_and_optional_inputs():
    assert str(inspect.signature(ops.SparseEmbeddingBag)) == (
        "(params, indices, ids, dense_shape, weights=None, *, bags=None, combiner='sum', "
        "name='', device='')"
    )
    text = " ".join(ops.SparseEmbeddingBag.__doc__.split())
    assert "values of the COO bags" in text
    assert "rank 1; optional" in text
    _, _, ids, _, weights = sporadic.operators()["SparseEmbeddingBag"].inputs
    assert (ids.group, ids.layout, ids.part, ids.optional) == ("bags", "coo", "values", False)
    assert (weights.group, weights.optional) == ("", True)


def test_a_required_input_may_follow_an_optional_one():
    declared = sporadic.operators()["Add"]
    x, y = declared.inputs
    function = make_function(replace(declared, inputs=(replace(x, optional=True), y)))
    assert str(inspect.signature(function)) == "(x=None, y=<required>, *, name='', device='')"
    with pytest.raises(Error, match="the input y is missing"):
        function(1)


def test_case_files_mark_the_optional_inputs():
    for path in PROJECT_CASES.glob("*.json"):
        inputs = sporadic.operators()[path.stem].inputs
        assert optional_inputs(path.stem) == {
            each.name: each.list for each in inputs if each.optional
        }


@pytest.mark.parametrize("weights", [(), (None,), ([],)])
def test_no_weights_count_as_ones(weights):
    table = np.array([[1, 2], [3, 4]], np.float32)
    assert ops.EmbeddingBag(table, [1, 0, 1], [0, 1, 3], *weights).tolist() == [[3, 4], [4, 6]]
    counts = ops.Bincount([1, 1, 2], 3, *weights)
    assert (counts.tolist(), counts.dtype) == (
        [0, 2, 1],
        "float64" if weights == ([],) else "int64",
    )

    graph = Graph()
    params = graph.variable("params", table)
    pooled = ops.EmbeddingBag(params, [1, 0, 1], [0, 1, 3], *weights, combiner="mean")
    graph.output("grad", sporadic.gradients(pooled, [params])[0])
    loaded = pickle.loads(pickle.dumps(graph))
    assert sporadic.Session(loaded).run()["grad"].tolist() == [[0.5, 0.5], [1.5, 1.5]]


@pytest.mark.usefixtures("address_plugin")
def test_a_plugin_adds_a_function():
    assert "TestAddresses" in dir(ops)
    signature = "(x, *, lambda_=0.5, name_='', name='', device='')"
    assert str(inspect.signature(ops.TestAddresses)) == signature
    graph = Graph()
    ops.TestAddresses(graph.input("x", "bool"), lambda_=2, name_="inner", name="outer")
    assert 'outer = TestAddresses(x, lambda=2, name="inner")' in str(graph)
    with pytest.raises(Error, match="cannot load a plugin"):
        sporadic.load_plugin("absent.so")


def test_a_plugin_replaces_the_kernel_of_an_operator_already_called(run_python):
    program = """
        import sys, numpy, sporadic
        print(sporadic.ops.Neg(numpy.ones(1)))
        sporadic.load_plugin(sys.argv[1])
        print(sporadic.ops.Neg(numpy.ones(1)))
    """
    plugin = Path(sporadic.__file__).parents[1] / "replacing_plugin.so"
    assert run_python(program, plugin) == "[-1.]\n[7.]\n"


def test_several_outputs_have_an_order_and_names():
    result = ops.ListDiff(y=[2], x=[1, 2, 3])
    out, idx = result
    assert (result.out is out, result.idx is idx, out.tolist()) == (True, True, [1, 3])
    assert repr(result) == "Outputs(out=array([1, 3]), idx=array([0, 2], dtype=int32))"
    with pytest.raises(AttributeError, match="there are out, idx"):
        _ = result.y


@pytest.mark.parametrize(
    ("call", "dtype", "expected"),
    [
        (lambda: ops.Add(np.float16(1), 2), "float16", 3),
        (lambda: ops.Add([1, 2], np.uint8(1)), "uint8", [2, 3]),
        (lambda: ops.Add(1, 2), "int64", 3),
        (lambda: ops.Add(1, [0.5]), "float64", [1.5]),
        (lambda: ops.Add(1, 2**63), "uint64", 2**63 + 1),
        (lambda: ops.Sqrt(4), "float64", 2),
        (lambda: ops.Select([True, False], np.float32(1), 0), "float32", [1, 0]),
        (lambda: ops.Concat([[1], np.array([2], np.int8), []]), "int8", [1, 2]),
        (lambda: ops.Gather(["a", "b"], []), "object", []),
        (lambda: ops.Lookup([], ["a"], [1], 0), "int64", []),
        (lambda: ops.Lookup("b", ["a", "b"], [1, 2], -0.5), "float64", 2),
        (lambda: ops.Reshape(7, []), "int64", 7),
    ],
)
def test_literals_follow_the_other_operands(call, dtype, expected):
    got = call()
    assert (got.dtype, got.tolist()) == (dtype, expected)


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex64"])
def test_a_threshold_follows_the_data(dtype):
    x = sporadic.Coo([[0], [1]], np.array([1, 5], dtype), [2])
    assert ops.SparseAdd(x, x, 3).sum_values.tolist() == [10]


def test_a_value_among_the_inputs_adds_a_node():
    graph = Graph()
    doubled = ops.Mul(2, graph.input("x", "float16"), name="doubled", device="gpu-emulated")
    graph.output("y", ops.Concat([np.zeros(1, np.float16), doubled]))
    session = sporadic.Session(graph)
    assert (doubled.name, doubled.dtype) == ("doubled", "float16")
    assert "gpu-emulated" in str(session)
    assert session.run({"x": [1.5]})["y"].tolist() == [0, 3]


def test_attributes_take_what_python_would_write():
    x = np.ones((2, 3), np.float32)
    for axis in 1, [1], (-1,), np.array([1]), np.int8(1), range(1, 2), [np.int64(1)]:
        assert ops.ReduceSum(x, axis=axis, keep_dims=np.False_).tolist() == [3, 3]
    assert ops.ReduceSum(x, axis=None) == 6
    assert ops.ReduceSum(x, axis=[]).shape == (2, 3)
    for dtype in "int8", np.int8, np.dtype("int8"):
        assert ops.Cast(x, dtype=dtype).dtype == np.int8
    assert ops.LeakyReLU(-1.0, alpha=2) == -2
    assert ops.Bucketize([1.5], boundaries=np.arange(3)).tolist() == [2]
    assert ops.StringSplit([b"a\xffb"], sep=b"\xff").values.tolist() == [b"a", b"b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.Add(np.int32(1), np.int64(1)), "y is int64 but x is int32"),
        (lambda: ops.Add(np.int32(1), 0.5), "Add: y: .*0.5 does not fit int32"),
        (lambda: ops.Add(1, "a"), "Add: x: got int64; expected string"),
        (lambda: ops.Gather([1], [0.5]), "indices is float64"),
        (lambda: ops.Concat([[1], None]), r"Concat: tensors\[1\]: .*NoneType"),
        (lambda: ops.Concat(np.ones((2, 2))), "tensors must be a list"),
        (lambda: ops.Add(1), "the input y is missing"),
        (lambda: ops.Add(1, 2, 3), "got 3 inputs; expected 2"),
        (lambda: ops.Add(1, 2, y=3), "the input y is given twice"),
        (lambda: ops.CumSum([1], axes=0), 'attribute "axes".*"axis"'),
        (lambda: ops.CumSum([1], axis=0.0), "attribute axis is 0.0; expected int"),
        (lambda: ops.CumSum([1], axis=True), "attribute axis is True; expected int"),
        (lambda: ops.CumSum([1], axis=2**63), "attribute axis is 9223372036854775808"),
        (lambda: ops.CumSum([1], reverse=1), "attribute reverse is 1; expected bool"),
        (lambda: ops.Transpose([1], perm="0"), "expected list of int"),
        (lambda: ops.Transpose([1]), "attribute perm is missing"),
        (lambda: ops.Neg(1, device="abacus"), 'device "abacus" is absent'),
        (lambda: ops.Gather([1], [1], name="mine"), r'node "mine" \(Gather\)'),
        (lambda: ops.Assert(False, 0, message=b"\xff"), r"\\xff"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(Error, match=message):
        call()


def test_an_eager_call_keeps_no_state():
    def draw(**seeds):
        pairs = ops.SkipGramGenerateCandidates(np.arange(100), 1, 9, 0, -1, False, **seeds)
        return pairs.labels.tolist()

    assert draw(seed=1) == draw(seed=1) != draw(seed=2)
    assert draw() != draw()
    variable = np.zeros(2, np.int8)
    assert ops.AssignVariableXlaConcatND(variable, [[1], [2]], num_concats=2).tolist() == [1, 2]
    assert variable.tolist() == [0, 0]
    for number in 1, 2:
        assert ops.ReadVariableXlaSplitND([number], num_splits=1)[0].tolist() == [number]


@pytest.fixture
def compilations(monkeypatch):
    """The device of each session that is made."""
    devices, compile_graph = [], _core.compile

    def counted(graph, device, *options):
        devices.append(device)
        return compile_graph(graph, device, *options)

    monkeypatch.setattr(_core, "compile", counted)
    monkeypatch.setattr("sporadic._eager._calls", {})
    return devices


def test_a_call_compiles_once_for_its_dtypes_attributes_and_device(compilations):
    for shape in (1,), (2, 3), (4,):
        ones = np.ones(shape, np.float32)
        assert ops.CumSum(ones).max() == ops.CumSum(ones, device="gpu-emulated").max() == shape[0]
        assert ops.CumSum(ones, exclusive=True).max() == shape[0] - 1
        assert ops.CumSum(ones.astype(np.int8)).dtype == np.int8
    assert compilations == ["cpu", "gpu-emulated", "cpu", "cpu"]


def test_sessions_are_not_hoarded(compilations):
    for alpha in *range(200), 0:
        assert ops.LeakyReLU(-1.0, alpha=alpha) == -alpha
    assert len(compilations) == 201
    for _ in range(2):
        ops.Neg(np.ones(1 << 20))
    assert len(compilations) == 203


def test_keys_that_collide_in_an_unseeded_table_take_no_longer():
    # The inverse of Boost's own mixing, for hashes that differ only in their middle bits.
    def unshift(bits):
        return bits ^ (bits >> np.uint64(23)) ^ (bits >> np.uint64(46))

    hashes = np.arange(4_000_000, dtype=np.uint64) << np.uint64(8)
    keys = unshift(unshift(hashes) * np.uint64(pow(0xFF51AFD7ED558CCD, -1, 2**64))).view(np.int64)
    places = np.arange(len(keys))
    graph = sporadic.Graph()
    x = graph.input("x", "int64")
    graph.output("unique", ops.Unique(x).y)
    graph.output("rest", ops.ListDiff(x, x).out)
    graph.output("places", ops.Lookup(x, x, places, -1))
    results = sporadic.Session(graph).run({"x": keys}, timeout=120)  # Not the hour of a square.
    assert np.array_equal(results["unique"], keys)
    assert np.array_equal(results["places"], places)
    assert results["rest"].size == 0
