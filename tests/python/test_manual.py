"""The manual's examples in Python and for the shell run as they stand."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sporadic
from sporadic import ops

ROOT = Path(__file__).parents[2]


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert found
    return found


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A folder like the project's, with small stand-ins for the files that a reader brings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "PATH", f"{ROOT}/build/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    )
    for name in "build", "examples", "LICENSE":
        Path(name).symlink_to(ROOT / name)
    Path("cora").mkdir()
    shutil.copy("examples/propagate/borders.mtx", "cora/adjacency.mtx")
    shutil.copy("examples/propagate/languages.mtx", "cora/features.mtx")
    np.save("cora/labels.npy", np.arange(13) % 3)
    Path("criteo_sample.csv").write_text("C1,C19,C26\na,b,c\nd,,e\n")


def shell(commands):
    subprocess.run(["bash", "-euc", commands], check=True, timeout=120)


@pytest.mark.parametrize("page", ["python", "training", "control-flow", "names"])
def test_python(page):
    exec("\n".join(examples(f"docs/{page}.md", "python")), {})


def test_the_loop_in_json():
    Path("loop.json").write_text(examples("docs/control-flow.md", "json")[0])
    results = sporadic.Session(sporadic.load("loop.json")).run({"x": [[1, 2], [3, 4]], "rows": 2})
    assert results["total"].tolist() == [4, 6]


def test_the_command_line():
    shell("\n".join(examples("docs/command-line.md", "sh")))
    assert np.load("pooled.npy").shape[0] == 2


def test_the_table_of_names_has_only_operators_that_exist():
    rows = [line.split("|")[1:-1] for line in (ROOT / "docs/names.md").read_text().splitlines()]
    ours = re.findall(r"`(\w+)`", "".join(row[-1] for row in rows if len(row) == 4))
    assert ours
    assert [name for name in ours if not hasattr(ops, name)] == []


def test_the_tutorial_quotes_the_examples():
    sources = "".join((ROOT / "examples" / f).read_text() for f in ("gat/gat.cpp", "gcn/sage.cpp"))
    for block in examples("docs/tutorial.md", "cpp"):
        assert "".join(block.split()) in "".join(sources.split()), block


def test_the_tutorial_trains_a_model_and_runs_it_twice():
    """A node's word tells its class half the time. Only its neighbours tell the rest."""
    random, count = np.random.default_rng(1), 240
    labels = np.arange(count) % 3
    others = random.integers(count // 3, size=(4, count)) * 3 + labels
    words = np.where(random.random(count) < 0.5, labels, random.integers(3, size=count))
    links = np.zeros((count, count))
    links[others, np.arange(count)] = links[np.arange(count), others] = 1
    scipy.io.mmwrite("cora/adjacency.mtx", scipy.sparse.coo_array(links))
    scipy.io.mmwrite("cora/features.mtx", scipy.sparse.coo_array(np.eye(3)[words]))
    for name, array in ("labels", labels), ("train", range(120)), ("test", range(120, count)):
        np.save(f"cora/{name}.npy", array)

    shell("\n".join(examples("docs/tutorial.md", "sh")))
    names = {}
    exec(examples("docs/tutorial.md", "python")[0], names)
    assert names["accuracy"] > 0.9
    assert np.loadtxt("classes.csv").tolist() == names["classes"].tolist()
