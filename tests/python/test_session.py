"""Running graphs: options, state and threads."""

import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pytest

import sporadic
from sporadic import Error, Graph, Session, ops


def pooling():
    graph = Graph()
    table = graph.constant(np.arange(20, dtype=np.float32).reshape(10, 2))
    ids, bags = graph.input("ids", "int64", [None]), graph.input("bags", "int64", [None])
    graph.output("sums", ops.SparseSegmentSum(table, ids, bags, name="pool"))
    return graph


def counter():
    graph = Graph()
    count = graph.variable("count", np.zeros(1, np.int32))
    assert ops.AssignVariableXlaConcatND(count, [ops.Add(count, 1)], num_concats=[1]) is None
    graph.output("count", count)
    return graph


@pytest.mark.parametrize("device", ["cpu", "gpu-emulated"])
def test_a_failed_run_leaves_the_session_usable(device):
    session = Session(pooling(), device=device, fallback=False)
    with pytest.raises(Error, match=r'node "pool" \(SparseSegmentSum\): indices\[1\] = 10 is'):
        session.run({"ids": [0, 10], "bags": [0, 0]})
    inputs = MappingProxyType({"ids": [1, 2, 9], "bags": [0, 0, 1]})
    assert session.run(inputs)["sums"].tolist() == [[6, 8], [18, 19]]


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ({"ids": np.arange(1)}, Error, 'input "bags" is missing'),
        ({"idz": np.arange(1)}, Error, 'input "idz".*"ids"'),
        ({"idz": [1]}, Error, 'input "idz".*"ids"'),
        ({"\udc80": [1]}, Error, "unknown input"),
        ({"ids": [[1]], "bags": [1]}, Error, r"got int64\[1, 1\]; expected int64\[\?\]"),
        ({0: np.arange(1)}, TypeError, "a name must be a str"),
        ([np.arange(1)], TypeError, "expected a mapping"),
    ],
)
def test_bad_inputs(inputs, kind, message):
    with pytest.raises(kind, match=message):
        Session(pooling()).run(inputs)


def test_options():
    graph = Graph()
    graph.output("y", ops.StringLower(graph.constant(["A"])))
    assert "StringLower(" not in str(Session(graph))
    assert "StringLower(" in str(Session(graph, optimize=False))
    assert Session(graph, "gpu-emulated").run()["y"].tolist() == [b"a"]
    with pytest.raises(Error, match="no kernel"):
        Session(graph, "gpu-emulated", fallback=False)
    with pytest.raises(Error, match='device "abacus" is absent'):
        Session(graph, device="abacus")
    with pytest.raises(Error, match="threads = -1"):
        Session(graph, threads=-1)
    with pytest.raises(TypeError, match="expected a Graph"):
        Session("graph.json")


def test_a_session_ignores_later_changes_to_its_graph():
    graph = pooling()
    session = Session(graph)
    graph.output("more", graph.input("more", "bool"))
    assert list(session.run({"ids": [], "bags": []})) == ["sums"]


@pytest.mark.parametrize("device", ["cpu", "gpu-emulated"])
def test_state(tmp_path, device):
    session = Session(counter(), device)
    first, state = session.run()["count"], session.state()
    session.save_state(tmp_path / "state.npz")
    assert session.run()["count"] == [2]
    assert first == state["count"] == [1]
    session.set_state({"count": [10]})
    assert session.run()["count"] == [11]
    session.load_state(tmp_path / "state.npz")
    assert session.run()["count"] == [2]
    with pytest.raises(Error, match=r'variable "cuont".*"count"'):
        session.set_state({"count": [50], "cuont": [0]})
    with pytest.raises(Error, match=r'variable "count": got int32\[2\]'):
        session.set_state({"count": [0, 0]})
    sporadic.Session(sporadic.Graph()).save_state(tmp_path / "other.npz")
    with pytest.raises(Error, match=r'other.npz: variable "count" is missing'):
        session.load_state(tmp_path / "other.npz")
    with pytest.raises(Error, match="the memory limit is 1,"):
        session.load_state(tmp_path / "other.npz", memory_limit=1)
    with zipfile.ZipFile(tmp_path / "other.npz", "a") as archive, pytest.warns(UserWarning):
        archive.writestr("version.npy", archive.read("version.npy"))
    with pytest.raises(Error, match=r'the member "version.npy" twice'):
        session.load_state(tmp_path / "other.npz")
    assert session.state()["count"] == [2]


def test_a_random_stream_is_state():
    graph = Graph()
    words = graph.constant(np.arange(50))
    pairs = ops.SkipGramGenerateCandidates(words, 1, 5, 0, -1, False, seed=1, name="draws")
    graph.output("labels", pairs.labels)
    session = Session(graph)
    start = session.state()
    first, second = (session.run()["labels"].tolist() for _ in range(2))
    session.set_state(start)
    assert list(start) == ["draws"]
    assert session.run()["labels"].tolist() == first != second


def test_threads_share_a_session():
    pool, count = Session(pooling()), Session(counter())

    def work(row):
        inputs = {"ids": np.full(row + 1, row % 10), "bags": np.zeros(row + 1, np.int64)}
        assert pool.run(inputs)["sums"][0, 0] == (row + 1) * 2 * (row % 10)
        assert ops.Mul(np.int64(row), 2) == 2 * row
        return count.run()["count"].item()

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(work, range(1000))) == list(range(1, 1001))


def test_threads_build_and_compile_one_graph():
    graph = Graph()
    x = graph.input("x", "int64")

    def work(number):
        graph.output(f"y{number}", ops.Add(x, number))
        assert f"output y{number} " in str(graph)
        return Session(graph).run({"x": 1})[f"y{number}"]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(100))) == list(range(1, 101))


def slow_session():
    graph = Graph()
    x = y = graph.input("x", "float64")
    for _ in range(30):
        y = ops.Tanh(ops.Add(x, y))
    graph.output("y", y)
    return Session(graph, threads=1)


def test_other_threads_go_on_during_a_run_and_may_drop_its_inputs():
    session = slow_session()
    inputs = {"x": np.ones(1_000_000)}
    expected = session.run({"x": 1})["y"]
    started = threading.Event()

    def run():
        started.set()
        return session.run(inputs)["y"]

    # With so long an interval, this thread wakes only when the other lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with ThreadPoolExecutor(1) as threads:
            running = threads.submit(run)
            started.wait()
            was_running = not running.done()
            inputs.clear()
    finally:
        sys.setswitchinterval(interval)
    assert was_running
    np.testing.assert_allclose(running.result(), expected, rtol=1e-12)


@pytest.mark.parametrize("size", [1, 3_000_000])
def test_daemon_threads_may_be_running_at_exit(run_python, size):
    program = """
        import sys, threading, time
        import numpy as np
        from sporadic import ops

        def work(x):
            while True:
                ops.Tanh(x)

        for _ in range(3):
            threading.Thread(target=work, args=[np.ones(int(sys.argv[1]))], daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert run_python(program, size) == "done\n"


def test_limits(tmp_path):
    graph = Graph()
    table = graph.constant(np.zeros(1000))
    graph.output("y", ops.Tile(table, graph.input("times", "int64", [1])))
    session = Session(graph, memory_limit=20_000)
    assert session.run({"times": [2]})["y"].size == 2000
    with pytest.raises(Error, match="24000 bytes: the memory limit is 20000"):
        session.run({"times": [3]})
    graph.save(tmp_path / "graph.json")
    assert sporadic.load(tmp_path / "graph.json", memory_limit=10**30, node_limit=3).inputs
    for limit, cause in ("memory", "8000 bytes"), ("node", "limit is 2"), ("nesting", "than 2"):
        with pytest.raises(Error, match=cause):
            sporadic.load(tmp_path / "graph.json", **{f"{limit}_limit": 2})


def test_a_composite_runs_as_its_expansion_if_asked():
    graph = sporadic.Graph()
    ids = graph.input("ids", "int64", [None, None], layout="coo")
    graph.output("y", ops.SafeEmbeddingLookup([[1.0], [2.0]], ids))
    for expand in False, True:
        session = sporadic.Session(graph, expand=expand)
        assert ("= SafeEmbeddingLookup(" in str(session)) != expand
        bags = sporadic.Coo([[0, 0], [0, 1]], [1, -1], [1, 2])
        assert session.run({"ids": bags})["y"].tolist() == [[2]]
