"""The benchmark runs, at a tiny size and beside the peers that the tests have. Nothing is timed."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import scipy.sparse

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
TINY = ["--size=0.001", "--rounds=1", "--turn-ms=0.1", "--threads=2"]


def benchmark(*arguments):
    command = [sys.executable, BENCHMARKS / "run.py", *TINY, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def words_in(chart):
    return set(ElementTree.parse(chart).getroot().itertext())


@pytest.fixture
def figures_of(tmp_path):
    def run(*arguments):
        done = benchmark(*arguments, "--json", tmp_path / "figures.json")
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / "figures.json").read_text()), done.stdout

    return run


def test_every_row_agrees_with_a_peer_and_is_reported(figures_of, tmp_path):
    # PyTorch's rows are tried beside PyTorch.
    chosen = "columns-*", "w*", "s*", "co*", "cr*", "csr-*", "t*", "re[oq]*", "[efgl]*", "rag*"
    chart = "--chart", tmp_path / "chart.svg"
    figures, table = figures_of(*chosen, "--peers=scipy,tensorflow", *chart)
    rows = figures["rows"]
    assert len(rows) == 28
    for row in rows:
        assert row["ratio"] == pytest.approx(min(row["peers_ms"].values()) / row["ms"])
        assert f"| {row['name']} |" in table
    names = {row["name"] for row in rows}
    models = {"columns-64", "wide-and-deep-1", "wide-and-deep-1024"}
    assert names & words_in(tmp_path / "chart.svg") == models
    mean = geometric_mean(row["ratio"] for row in rows[3:22])
    assert figures["geometric_means"] == {"Operators": pytest.approx(mean)}
    assert f"Operators: {mean:.2f}x in the geometric mean; the lowest is " in table


def test_without_models_the_chart_has_the_operators(figures_of, tmp_path):
    figures_of("spmm-16", "--peers=scipy", "--chart", tmp_path / "chart.svg")
    assert "spmm-16" in words_in(tmp_path / "chart.svg")


def test_chosen_rows_run_without_peers(figures_of):
    figures, _ = figures_of("spmm-1?", "cross", "--peers=none", "--loads-alone")
    assert [row["name"] for row in figures["rows"]] == ["spmm-16", "cross"]
    assert figures["rows"][0]["loads_alone_ms"] > 0
    assert figures["geometric_means"] == {}


def test_growth_spans_a_hundredfold(figures_of):
    figures, _ = figures_of("--growth", "listdiff")
    small, _, large = figures["growth"]["listdiff"]
    assert large["entries"] / small["entries"] == pytest.approx(100, rel=0.02)


def test_runtime_costs_are_measured(figures_of):
    figures, _ = figures_of("--runtime-costs")
    wanted = {"node_ns", "start_ms", "start_mb", "library_mb", "large_step_us"}
    assert wanted < set(figures["runtime_costs"])


def test_only_large_real_matrices_are_timed(figures_of, tmp_path):
    signed = scipy.sparse.coo_array(np.random.default_rng(0).normal(size=(90, 120)))
    for name, matrix in {
        "real": signed,
        "complex": 1j * signed,
        "tiny": signed.tocsr()[:2],
    }.items():
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", matrix)
    figures, _ = figures_of("--matrices", tmp_path, "--peers=scipy")
    names = [row["name"] for row in figures["rows"]]
    assert names == ["real-1", "real-1-constant", "real-16", "real-64"]


def test_a_peer_that_differs_stops_the_run():
    code = (
        "import peers.scipy, run; from peers.form import Form;"
        "peers.scipy.csr_product = lambda a, x, _: [Form(lambda: 1.001 * (a @ x))]; run.main()"
    )
    command = [sys.executable, "-c", code, *TINY, "spmm-16", "--peers=scipy"]
    done = subprocess.run(command, cwd=BENCHMARKS, capture_output=True, text=True)
    assert done.returncode == 1
    assert "spmm-16: Sporadic and SciPy differ in output" in done.stderr


def test_an_unknown_row_is_refused():
    done = benchmark("spmm-17")
    assert done.returncode == 2
    assert "no row is called 'spmm-17'" in done.stderr
