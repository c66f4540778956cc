"""Quantised and mapped tables."""

import re
from pathlib import Path

import numpy as np
import pytest

import sporadic
from sporadic import ops


def bags(table):
    graph = sporadic.Graph()
    ids, splits = (graph.input(name, "int64", [None]) for name in ("ids", "splits"))
    graph.output("y", ops.EmbeddingBag(graph.constant(table, "table"), ids, splits))
    return graph


REQUEST = {"ids": [5, 900, 5], "splits": [0, 2, 2, 3]}


def pooled(table):
    return np.stack([table[5] + table[900], 0 * table[0], table[5]])


def own_megabytes():
    """Pages of a file count too, once this process alone has touched them."""
    sizes = re.findall(r"Private_\w+:\s*(\d+) kB", Path("/proc/self/smaps_rollup").read_text())
    return sum(map(int, sizes)) / 1024


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_a_quantised_model_is_smaller_and_near(bits, tmp_path):
    table = np.random.default_rng(0).standard_normal((1000, 64), np.float32)
    graph, [report] = sporadic.quantize(bags(table), bits)
    graph.save(tmp_path / "m.sporadic")
    assert report.bytes_after < (tmp_path / "m.sporadic").stat().st_size < report.bytes_after + 4000
    assert report[:4] == ("table", 1000, 64, table.nbytes)
    y = sporadic.Session(sporadic.load(tmp_path / "m.sporadic", map=True)).run(REQUEST)["y"]
    assert 0 < abs(y - pooled(table)).max() <= 2.001 * report.largest_error


@pytest.mark.parametrize("name", ["m.sporadic", "m.json"])
def test_a_mapped_table_stays_in_its_file(name, tmp_path):
    table = np.random.default_rng(0).random((1 << 18, 64), np.float32)
    bags(table).save(tmp_path / name)
    before = own_megabytes()
    session = sporadic.Session(sporadic.load(tmp_path / name, map=True, memory_limit=1 << 20))
    np.testing.assert_array_equal(session.run(REQUEST)["y"], pooled(table))
    assert own_megabytes() - before < 16
    bags(table[:1000] + 1).save(tmp_path / name)  # A save replaces the file, and so is safe.
    np.testing.assert_array_equal(session.run(REQUEST)["y"], pooled(table))


def test_a_damaged_file_is_refused_when_mapped(tmp_path):
    path = tmp_path / "m.sporadic"
    bags(np.ones((1000, 64), np.float32)).save(path)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(sporadic.Error, match="damaged"):
        sporadic.load(path, map=True)


@pytest.mark.parametrize("bits", [3, "8", 2**40])
def test_bad_arguments_are_errors(bits):
    with pytest.raises(sporadic.Error, match="expected 4, 8 or 16"):
        sporadic.quantize(sporadic.Graph(), bits)
    with pytest.raises(sporadic.Error, match="expected a Graph, not str"):
        sporadic.quantize("model.sporadic")
