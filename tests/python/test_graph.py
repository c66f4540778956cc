"""Building, saving, loading and pickling graphs."""

import copy
import gc
import json
import operator
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import sporadic
from sporadic import Coo, Csr, Error, Graph, Session, ops

EXAMPLES = Path(__file__).parents[2] / "examples"


def lookup_graph():
    """Its constants are large enough for files of their own."""
    graph = Graph()
    keys = [b"\xff%d" % number for number in range(100)]
    rows = ops.Lookup(graph.input("words", "string", [None]), keys, np.arange(100), 0)
    table = graph.variable("table", np.arange(200).reshape(100, 2).astype("bfloat16"))
    graph.output("found", ops.Gather(table, rows))
    return graph


def check_lookup(graph):
    found = Session(graph).run({"words": [b"\xff7", "unknown"]})["found"]
    assert (found.dtype.name, found.tolist()) == ("bfloat16", [[14, 15], [0, 1]])


def test_values_know_what_inference_knows():
    graph = Graph()
    x = graph.input("x", np.float32, [None, -1, 3])
    assert (x.graph, x.name, x.dtype, x.shape) == (graph, "x", "float32", (None, None, 3))
    assert repr(x) == "<Value x: float32[?, ?, 3]>"
    assert graph.input("any", str).shape is None
    assert graph.input("scalar", np.dtype("bool"), []).shape == ()
    assert ops.Transpose(x, perm=[2, 0, 1]).shape == (3, None, None)
    matrix = graph.input("m", "float64", [4, None], layout="csr", index_dtype=np.int64)
    assert isinstance(matrix, Csr)
    assert repr(matrix.indptr) == "<Value m.indptr: int64[5]>"
    assert isinstance(graph.input("c", "string", layout="coo"), Coo)


def test_constants_have_numpys_dtypes():
    graph = Graph()
    literals = [True, 1, 1.0, 1j, "a", b"a", 2**63, np.float16(1)]
    dtypes = ["bool", "int64", "float64", "complex128", "string", "string", "uint64", "float16"]
    assert [graph.constant(literal).dtype for literal in literals] == dtypes


def test_apply_goes_by_declared_names():
    graph = Graph()
    x = graph.input("x", "int32", [4])
    split = graph.apply("XlaSplitND", {"input": x}, {"num_splits": [2]}, name="halves")
    assert [half.name for half in split["outputs"]] == ["halves.outputs[0]", "halves.outputs[1]"]
    difference = graph.apply("ListDiff", {"y": [2], "x": split["outputs"][0]})
    assert list(difference) == ["out", "idx"]
    graph.output("left", difference["out"])
    assert Session(graph).run({"x": [1, 2, 3, 4]})["left"].tolist() == [1]
    assert "halves = XlaSplitND(x" in str(graph)


def test_a_loaded_graph_can_be_extended():
    graph = sporadic.load(EXAMPLES / "crosses/graph.json")
    assert list(graph.inputs) == ["a", "b", "c", "table"]
    assert graph.inputs["table"] is graph.inputs["table"] is not graph.outputs["pooled"]
    graph.output("negated", ops.Neg(graph.outputs["pooled"]))
    column = Coo([[0]], ["word"], [1])
    inputs = {"a": column, "b": column, "c": column, "table": np.ones((1000, 1), np.float32)}
    assert Session(graph).run(inputs)["negated"].tolist() == [[-2]]


def test_a_value_keeps_its_graph_alive():
    x = Graph().input("x", "int8")
    gc.collect()
    x.graph.output("y", ops.Neg(x))
    assert Session(x.graph).run({"x": 1})["y"] == -1


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda g, x: g.input("x", "float32"), 'the name "x" is used twice'),
        (lambda g, x: g.input("a.b", "float32"), "which references use"),
        (lambda g, x: g.input("z", "flaot32"), 'input "z": .*"float32"'),
        (lambda g, x: g.input("z", None), "None is not a dtype"),
        (lambda g, x: g.input("z", "int8", [-2]), "negative dim"),
        (lambda g, x: g.input("z", "int8", [2**63]), "beyond int64"),
        (lambda g, x: g.input("z", "int8", layout="csc"), 'unknown layout "csc"'),
        (lambda g, x: g.constant([[1], []], "z"), 'constant "z": the nested lists'),
        (lambda g, x: g.variable("z", x), 'variable "z": .* of type Value'),
        (lambda g, x: g.apply("Nge", {"x": x}), 'operator "Nge".*"Neg"'),
        (lambda g, x: g.apply("Add", {"x": x}), "the input y is missing"),
        (lambda g, x: g.apply("Gather", {"param": x}), 'did you mean "params"'),
        (lambda g, x: g.apply("Neg", {"x": Graph().input("x", "int8")}), "another graph"),
        (lambda g, x: g.apply("Concat", {"tensors": x}), "tensors must be a list"),
        (lambda g, x: g.apply("Neg", {"x": [[x]]}), "Neg: x: the elements must"),
        (lambda g, x: g.apply("CumSum", {"x": x}, {"axes": 0}), 'attribute "axes".*"axis"'),
        (lambda g, x: ops.LogicalNot(x, name="not"), r'node "not" \(LogicalNot\): x is float32'),
        (lambda g, x: g.output("y", Graph().input("x", "int8")), "another graph"),
        (lambda g, x: g.output("y", np.zeros(1)), "of type ndarray; expected a Value"),
        (lambda g, x: g.output("y", Coo(x, x, x)), 'output "y.indices" is float32'),
    ],
)
def test_a_refusal_leaves_the_graph_unchanged(misuse, message):
    graph = Graph()
    x = graph.input("x", "float32", [2])
    before = str(graph)
    with pytest.raises(Error, match=message):
        misuse(graph, x)
    assert str(graph) == before


@pytest.mark.parametrize("address", [("nowhere", 0, 0), ("x", 1, 0), ("x", 0, 5)])
def test_a_forged_value_is_refused(address):
    graph = Graph()
    graph.input("x", "float32")
    with pytest.raises(Error):
        ops.Neg(sporadic.Value(graph, "x", "float32", None, address))


def test_save_and_load(tmp_path):
    path = tmp_path / os.fsdecode(b"\xff") / "model.json"
    path.parent.mkdir()
    lookup_graph().save(path)
    assert len(list(path.parent.iterdir())) > 1
    check_lookup(sporadic.load(str(path)))


def test_bad_files(tmp_path):
    with pytest.raises(Error, match=r"absent\.json"):
        sporadic.load(tmp_path / "absent.json")
    with pytest.raises(Error, match=r"\\xff"):
        sporadic.load(tmp_path / os.fsdecode(b"\xff.json"))
    with pytest.raises(Error, match="absent"):
        Graph().save(tmp_path / "absent/graph.json")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles(protocol):
    pickled = pickle.dumps(lookup_graph(), protocol)
    check_lookup(pickle.loads(pickled))
    assert pickled == pickle.dumps(lookup_graph(), protocol)
    assert b"sporadic._" not in pickled


def test_a_pickle_of_the_first_release():
    stored = (
        b"\x80\x04csporadic\nGraph\n)\x81}\x8c\ngraph.jsonC\x86"
        b'{"version": 1, "inputs": {"x": {"dtype": "int8"}}, '
        b'"nodes": [{"name": "n", "op": "Neg", "inputs": {"x": "x"}}], '
        b'"outputs": {"y": "n"}}'
        b"sb."
    )
    assert Session(pickle.loads(stored)).run({"x": 3})["y"] == -3


def test_a_pickle_of_a_later_format_is_refused():
    files = Graph().__getstate__()
    files["graph.json"] = json.dumps(json.loads(files["graph.json"]) | {"version": 999}).encode()
    with pytest.raises(Error, match="999"):
        Graph().__setstate__(files)


def test_a_copy_is_independent_and_brings_its_values():
    graph = lookup_graph()
    twin, found = copy.deepcopy((graph, graph.outputs["found"]))
    twin.output("negated", ops.Neg(found))
    assert (list(graph.outputs), list(twin.outputs)) == (["found"], ["found", "negated"])
    check_lookup(twin)


def test_errors_and_results_pickle():
    results = Error("cause"), Coo(1, 2, 3), ops.ListDiff([1, 2], [1])
    error, coo, outputs = pickle.loads(pickle.dumps(results))
    assert (type(error), str(error), type(coo), outputs.idx) == (Error, "cause", Coo, [1])
    with pytest.raises(TypeError, match="send its Graph"):
        pickle.dumps(Session(Graph()))


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_a_comparison_is_a_node(name):
    compare = getattr(operator, name)
    graph = Graph()
    degree = graph.input("degree", "int32", [None])
    data, others = np.array([0, 1, 2], np.int32), np.array([2, 1, 0], np.int32)
    graph.output("number", compare(degree, 1))
    graph.output("reflected", compare(1, degree))
    graph.output("array", compare(others, degree))
    graph.output("value", compare(degree, graph.constant(others)))
    assert {key: got.tolist() for key, got in Session(graph).run({"degree": data}).items()} == {
        "number": compare(data, 1).tolist(),
        "reflected": compare(1, data).tolist(),
        "array": compare(others, data).tolist(),
        "value": compare(data, others).tolist(),
    }


def test_a_value_has_no_truth_but_is_a_key():
    graph = Graph()
    x, y = graph.input("x", "float32"), graph.input("y", "float32")
    for misuse in (lambda: bool(x), lambda: 0 < x < 1, lambda: max(x, y), lambda: x in [y]):
        with pytest.raises(Error, match="neither true nor false"):
            misuse()
    assert graph.inputs["x"] is x
    assert {x: 1, y: 2}[graph.inputs["y"]] == 2
    with pytest.raises(Error):
        _ = graph.input("adj", "float32", layout="csr") == 0


@pytest.mark.parametrize(
    "misuse",
    [
        lambda graph: graph.input(1, "float32"),
        lambda graph: graph.input("x", "float33"),
        lambda graph: graph.input("x", "float32", [2**70]),
        lambda graph: graph.input("x", "float32", "ab"),
        lambda graph: graph.input("\udc80", "float32"),
        lambda graph: graph.constant(object()),
        lambda graph: graph.output("y", "x"),
        lambda graph: graph.save(3),
        lambda graph: graph.apply("Add", None),
        lambda graph: Session(graph, threads="2"),
        lambda graph: Session(graph, device=0),
        lambda graph: Session(graph, memory_limit=1.5),
        lambda graph: Session(graph).run({}, timeout="1"),
        lambda graph: Session(graph).freeze("y"),
        lambda graph: Session(graph).set_state([1]),
        lambda graph: sporadic.load(None),
        lambda graph: sporadic.minimize(1, [], sporadic.Sgd()),
        lambda graph: sporadic.gradients(graph, 2),
        lambda graph: ops.Add(1),
        lambda graph: ops.Add(1, 2, z=3),
        lambda graph: ops.Reshape(1, [1] * 65),
    ],
)
def test_every_refusal_is_an_error(misuse):
    with pytest.raises(Error) as refused:
        misuse(Graph())
    assert refused.value.kind in ("bad_input", "limit")
