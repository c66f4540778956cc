"""Tensor files, as NumPy and Python's own modules write and read them."""

import csv

import numpy as np
import pytest

from sporadic import Csr, Error, Graph, Session, ops, read_tensor, write_tensor


def test_tables_pass_to_and_from_numpy(tmp_path):
    path = tmp_path / "a.csv.gz"
    for table in np.random.default_rng(0).normal(size=(5, 3)), np.arange(6).reshape(2, 3):
        np.savetxt(path, table, delimiter=",", header="a,b,c")
        assert read_tensor(path).tolist() == table.tolist()
        write_tensor(path, table)
        assert np.loadtxt(path, table.dtype, delimiter=",").tolist() == table.tolist()


def test_strings_pass_to_and_from_the_csv_module(tmp_path):
    path = tmp_path / "a.csv"
    rows = [["007", 'a "b"'], ["", "c,\r\nd"]]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    write_tensor(path, read_tensor(f"noheader:{path}", str))
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [["text_0", "text_1"], *rows]


def test_an_edge_index_feeds_a_graph(tmp_path):
    np.savez(tmp_path / "data.npz", edge_index=[[0, 2], [1, 0]], x=np.float32([1, 2, 3]))
    adj = read_tensor(f"edges:{tmp_path}/data.npz:edge_index", layout="csr")
    assert isinstance(adj, Csr)
    graph = Graph()
    matrix, x = graph.input("adj", "float32", layout="csr"), graph.input("x", "float32", [None, 1])
    graph.output("y", ops.CSRMM(matrix, x))
    outputs = Session(graph).run({"adj": adj, "x": read_tensor(tmp_path / "data.npz:x")})
    assert outputs["y"].tolist() == [[2], [0], [1]]

    write_tensor(tmp_path / "a.edges", adj)
    assert read_tensor(tmp_path / "a.edges", "int8", layout="dense").sum(1).tolist() == [1, 0, 1]


def test_refusals(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(100))
    with pytest.raises(Error, match="the memory limit is 10,"):
        read_tensor(tmp_path / "a.npy", memory_limit=10)
    with pytest.raises(Error, match='did you mean "float32"'):
        read_tensor(tmp_path / "a.npy", "float")
    with pytest.raises(Error, match=r"expected \[\?, 2\]"):
        read_tensor(tmp_path / "a.npy", shape=[None, 2])
