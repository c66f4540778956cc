"""The benchmark's PyTorch models agree with PyTorch, at a tiny size. Nothing is timed."""

import json
import subprocess
import sys
from pathlib import Path

import torch
from torch_helpers import ANY, Function, assert_agrees

import sporadic

ROWS = ["deepfm-64", "dcn-1", "dlrm-bags-256", "attention-64", "ranking-500", "retrieval-1"]


def test_the_models_agree_and_are_reported(tmp_path):
    script = Path(__file__).parents[2] / "benchmarks/run.py"
    tiny = ["--size=0.003", "--rounds=1", "--turn-ms=0.1", "--threads=2", "--peers=pytorch"]
    command = [sys.executable, script, *tiny, *ROWS, "bags-*", "--json", tmp_path / "rows.json"]
    subprocess.run(command, check=True)
    rows = json.loads((tmp_path / "rows.json").read_text())["rows"]
    assert [row["name"] for row in rows if row["peers_ms"]] == [*ROWS, "bags-int8", "bags-int4"]


def test_every_layer_over_filtered_edges_is_a_sparse_product():
    def layers(x, edges):
        for _ in range(2):  # As PyTorch Geometric's GCN, each drops the loops anew.
            sources, targets = edges[:, edges[0] != edges[1]]
            messages = x.index_select(0, sources)
            x = torch.zeros_like(x).scatter_add(
                0, targets.view(-1, 1).expand_as(messages), messages
            )
        return x

    def make(nodes, edges):
        return torch.randn(nodes, 8), torch.randint(nodes, (2, edges))

    module, dims = Function(layers), ({0: ANY}, {1: ANY})
    graph = sporadic.from_torch(torch.export.export(module, make(7, 20), dynamic_shapes=(dims,)))
    assert_agrees(graph, module, [make(1, 3), make(5, 0), make(40, 300)])
    text = str(sporadic.Session(graph))
    assert (text.count("= FusedMessages("), text.count("= GroupEdges(")) == (2, 1)
