"""Imported models reach the GPU's fused kernels."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch_helpers import ANY, Function, assert_agrees, run

import sporadic


def edge_softmax(x, scores, edges):
    """In the steps that PyTorch Geometric takes."""
    targets, size = edges[1], (x.shape[0], *scores.shape[1:])
    index = targets.view(-1, *[1] * (scores.dim() - 1)).expand_as(scores)
    largest = x.new_zeros(size).scatter_reduce(
        0, index, scores.detach(), "amax", include_self=False
    )
    powers = (scores - largest.index_select(0, targets)).exp()
    sums = x.new_zeros(size).scatter_add(0, index, powers) + 1e-16
    return powers / sums.index_select(0, targets)


@pytest.mark.parametrize("heads", [1, 3, 4])
def test_a_softmax_over_edges_is_one_node(heads):
    def make(nodes, edges):
        scores = 40 * torch.randn(edges, heads)
        return torch.zeros(nodes), scores, torch.randint(max(nodes - 1, 1), (2, edges))

    torch.manual_seed(0)
    module = Function(edge_softmax)
    dims = ({0: ANY}, {0: ANY}, {1: ANY})
    graph = sporadic.from_torch(torch.export.export(module, make(7, 20), dynamic_shapes=(dims,)))
    assert_agrees(graph, module, [make(1, 1), make(5, 0), make(3, 900), make(400, 300)])
    session = sporadic.Session(graph, "gpu-emulated")
    assert "FusedEdgeSoftmax" in str(session)
    for bad, message in [(-1, "negative"), (5, r"= 5 is outside \[0, 5\)")]:
        inputs = make(5, 9)
        inputs[2][1, 4] = bad
        with pytest.raises(sporadic.Error, match=message):
            run(session, graph, inputs)


def test_the_benchmarks_models_agree():
    script = Path(__file__).parents[2] / "benchmarks/gpu_models.py"
    command = [sys.executable, script, "gpu-emulated", "dlrm-1024", "embedding-bags"]
    table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert table.count("agrees with PyTorch") == 2
