"""An imported model is served, scored and called from C."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from deployment import assert_deploys

import sporadic

ROOT = Path(__file__).parents[2]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def run_with_server(blocks):
    """Runs shell commands that start a server, on a free port, and returns what they printed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = "trap 'kill $!' EXIT\n" + "".join(blocks).replace(":8000", f":{port}")
    script = script.replace("sporadic serve", f"sporadic serve --port {port}")
    path = f"{ROOT}/build/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "*"}
    return subprocess.check_output(
        ["bash", "-euc", script], text=True, timeout=200, env=environment
    )


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The manual's, which it has also saved as clicks.pt2."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    names = {}
    exec(examples("docs/serving.md", "python")[0], names)
    return names["model"]


def test_each_way_gives_the_bits_of_a_session(model, tmp_path):
    path, rng = tmp_path / "clicks.sporadic", np.random.default_rng(0)
    sporadic.from_torch(torch.export.load("clicks.pt2")).save(path)
    feeds = {
        "price": rng.normal(size=300).astype(np.float32),
        "seen": rng.integers(1000, size=(300, 3)),
    }
    assert_deploys(path, feeds, "output_0", tmp_path)


def test_the_readme_leads_to_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export, run = examples("README.md", "python")
    names = {}
    exec(export, names)
    printed = run_with_server(examples("README.md", "sh")[1:2])
    exec(run, names)

    served = json.loads(printed.splitlines()[-1])["predictions"][0][0]
    scored = float(np.loadtxt("scores.csv", skiprows=1))
    expected = names["model"](torch.tensor([0.5, 2])).item()
    assert [served, scored, names["scores"].item()] == pytest.approx([expected] * 3, abs=1e-6)


def test_the_manual_leads_to_a_request_and_a_table(model):
    printed = run_with_server(examples("docs/serving.md", "sh") + examples("docs/scoring.md", "sh"))

    seen = torch.tensor([[7, 42, 9], [1, 1, 3], [1, 1, 0]])
    expected = model(torch.tensor([0.5, 2, 2]), seen).tolist()
    predictions, inferred = map(json.loads, re.findall(r'"(?:predictions|data)":(\[.*?])', printed))
    scored = np.loadtxt("scores.csv", delimiter=",", skiprows=1, usecols=1).tolist()
    assert predictions + inferred + scored == pytest.approx([expected[i] for i in (0, 1, 0, 0, 2)])
