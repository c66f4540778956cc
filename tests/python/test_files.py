"""Saved files, as other tools and earlier releases see them."""

import io
import json
import pickle
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sporadic
from sporadic import Error, Graph, Session

FIXTURES = Path(__file__).parents[1] / "io/fixtures"


def graph_of(weights):
    graph = Graph()
    for name, value in weights.items():
        graph.output(name, graph.constant(value, name))
    return graph


def data_offset(path, member):
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        return member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))


def check_sample(graph):
    outputs = Session(graph).run()
    for name in "floats", "bytes", "halves":
        assert outputs[name].tolist() == list(range(67))
    assert outputs["words"][66] in ("w66", b"w66")


def test_a_model_is_a_stored_zip_with_aligned_arrays(tmp_path):
    random = np.random.default_rng(0)
    dtypes = ["int8", "float16", "bfloat16", "float32", "complex128"] * 4
    weights = {
        f"w{n}": random.normal(size=random.integers(65, 999)).astype(dtype)
        for n, dtype in enumerate(dtypes)
    }
    path = tmp_path / "m.sporadic"
    graph_of(weights).save(path)
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}
        for name, stored in json.loads(archive.read("graph.json"))["constants"].items():
            member, expected = archive.getinfo(stored["file"]), weights[name]
            array = np.load(io.BytesIO(archive.read(member)))
            assert array.view(expected.dtype).tolist() == expected.tolist()
            start = data_offset(path, member) + member.file_size - expected.nbytes
            assert start % 64 == 0
            assert path.read_bytes()[start:].startswith(expected.tobytes())


def test_a_model_can_be_unpacked_and_packed_again(tmp_path):
    with zipfile.ZipFile(FIXTURES / "model_v1.sporadic") as archive:
        archive.extractall(tmp_path / "parts")
    check_sample(sporadic.load(tmp_path / "parts/graph.json"))
    with zipfile.ZipFile(tmp_path / "m.sporadic", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in (tmp_path / "parts").iterdir():
            archive.write(file, file.name)
    check_sample(sporadic.load(tmp_path / "m.sporadic"))


def test_a_model_may_hold_tensor_files_of_any_format(tmp_path):
    files = {"a": "csr.npz", "b": "streams.mtx.gz"}
    graph = {"version": 1, "nodes": [], "outputs": {"a": "a", "b": "b"}}
    graph["constants"] = {name: {"file": f"./{file}"} for name, file in files.items()}
    with zipfile.ZipFile(tmp_path / "m.sporadic", "w") as archive:
        archive.writestr("graph.json", json.dumps(graph))
        for file in files.values():
            archive.write(FIXTURES / file, file)
    outputs = Session(sporadic.load(tmp_path / "m.sporadic")).run()
    assert outputs["a"].tolist() == [[0, 3, 0], [4, 0, 0]]
    assert outputs["b"].tolist() == [[0, 4, 0], [0, 0, -5]]


def test_swapped_members_are_refused_though_their_checksums_hold(tmp_path):
    graph_of({"a": np.zeros(100), "b": np.ones(100)}).save(tmp_path / "m.sporadic")
    with (
        zipfile.ZipFile(tmp_path / "m.sporadic") as intact,
        zipfile.ZipFile(tmp_path / "swapped.sporadic", "w") as swapped,
    ):
        graph, a, b = intact.namelist()
        for name, source in (graph, graph), (a, b), (b, a):
            swapped.writestr(name, intact.read(source))
    with pytest.raises(Error, match=f'swapped.sporadic: .*"{a}": it is damaged, or another file'):
        sporadic.load(tmp_path / "swapped.sporadic")


def test_compressed_text_in_a_model_counts_towards_the_limit(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.sporadic", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("graph.json", " " * 10**7)
    with pytest.raises(Error, match="the memory limit is 1000000,"):
        sporadic.load(tmp_path / "m.sporadic", memory_limit=10**6)


def test_a_model_may_have_more_members_than_a_plain_zip(tmp_path):
    count = 66_000
    graph = Graph()
    for number in range(count):
        last = graph.constant(np.full(65, number % 100, np.int8))
    graph.output("last", last)
    graph.save(tmp_path / "m.sporadic")
    with zipfile.ZipFile(tmp_path / "m.sporadic") as archive:
        assert len(archive.namelist()) == count + 1
    assert Session(sporadic.load(tmp_path / "m.sporadic")).run()["last"].tolist() == [99] * 65


def test_a_model_may_come_through_a_pipe():
    script = "import sporadic; print(*sporadic.load('/dev/stdin').variables)"
    model = (FIXTURES / "model_v1.sporadic").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", script], input=model) == b"sparse\n"


def test_a_pickle_of_the_first_release_opens_unless_its_weights_are_damaged():
    stored = (FIXTURES / "graph_v1.pickle").read_bytes()
    check_sample(pickle.loads(stored))
    damaged = stored.replace(np.float32(66).tobytes(), np.float32(67).tobytes(), 1)
    with pytest.raises(Error, match=r'constant "floats": .*npy: it is damaged'):
        pickle.loads(damaged)


def test_a_state_keeps_any_name_and_numpy_opens_it(tmp_path):
    names = ["größe/1", "tab\t", "bell\a é"]
    graph = Graph()
    for number, name in enumerate(names):
        graph.variable(name, [number])
    session = Session(graph)
    session.save_state(tmp_path / "state.npz")
    session.set_state({name: [9] for name in names})
    session.load_state(tmp_path / "state.npz")
    assert [session.state()[name].tolist() for name in names] == [[0], [1], [2]]
    with np.load(tmp_path / "state.npz") as state:
        assert state["größe/1.value"].tolist() == [0]
