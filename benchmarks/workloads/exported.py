"""The rows that are written in PyTorch and imported. PyTorch itself is imported late."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import sporadic
from inputs import SEED, Array, Exported, seeded, splits_of, zipf
from peers.form import Task
from workloads.workload import Model, Workload

Request = Sequence[Array]


def models() -> Any:
    import torch

    import torch_models

    torch.manual_seed(SEED)
    return torch_models


def request_count(batch: int) -> int:
    """Enough that the rows of the tables do not stay in a core's cache."""
    return int(np.clip(32768 // batch, 8, 1024))


def workload(
    module: Any, requests: Sequence[Request], axes: Mapping[int, int], entries: int, task: str
) -> Workload:
    """Sporadic's graph takes any size along the axis `axes[k]` of input k."""
    import torch

    # An export takes a size of 1 to be fixed.
    example = tuple(
        torch.from_numpy(x.repeat(2, axes[k]) if k in axes and x.shape[axes[k]] == 1 else x)
        for k, x in enumerate(requests[0])
    )
    shapes = torch.export.ShapesCollection()
    for k, axis in axes.items():
        shapes[example[k]] = {axis: torch.export.Dim.DYNAMIC}
    module.eval().requires_grad_(False)
    graph = sporadic.from_torch(torch.export.export(module, example, dynamic_shapes=shapes))
    first, *later = (dict(zip(graph.inputs, request, strict=True)) for request in requests)
    return Workload(
        Model(graph, first, later_feeds=later),
        ["output_0"],
        Task(task, Exported(module, requests)),
        entries,
        # Terms of both signs cancel, so a result's own size says nothing of its error.
        magnitude=lambda result: abs(result).max(keepdims=True),
    )


def draw_ids(rows: int, *shape: int) -> Array:
    return zipf(seeded(shape[-1]), int(np.prod(shape)), rows).reshape(shape)


def draw_numbers(*shape: int) -> Array:
    return seeded().standard_normal(shape, np.float32)


def clicks(name: str, rows: int, batch: int) -> Workload:
    source, count = models(), request_count(batch)
    numbers = draw_numbers(count, batch, source.NUMBERS)
    requests = list(zip(numbers, draw_ids(rows, count, batch, source.TABLES), strict=True))
    return workload(getattr(source, name)(rows), requests, {0: 0, 1: 0}, batch, "model")


def clicks_of_bags(rows: int, batch: int) -> Workload:
    source, rng, requests = models(), seeded(), []
    for numbers in draw_numbers(8, batch, source.NUMBERS):
        splits = np.stack([splits_of(x) for x in rng.integers(1, 41, (source.TABLES, batch))])
        ids = np.split(zipf(rng, splits[:, -1].sum(), rows), splits[:-1, -1].cumsum())
        requests.append([numbers, splits[:, :-1].astype(np.int64), *ids])
    axes = dict.fromkeys(range(len(requests[0])), 0) | {1: 1}
    return workload(source.DlrmOfBags(rows), requests, axes, batch, "model")


def sequences(rows: int, batch: int) -> Workload:
    source, count = models(), request_count(batch)
    lengths = seeded().integers(10, source.HISTORY + 1, (count, batch, 1))
    histories = draw_ids(rows - 1, count, batch, source.HISTORY) + 1
    histories *= np.arange(source.HISTORY) < lengths
    requests = list(zip(histories, draw_ids(rows, count, batch), strict=True))
    return workload(source.Bst(rows), requests, {0: 0, 1: 0}, batch, "model")


def ranking(rows: int, items: int) -> Workload:
    source, count = models(), request_count(items)
    user = draw_numbers(count, 1, source.NUMBERS), draw_ids(rows, count, 1, 20)
    requests = list(zip(*user, draw_ids(rows, count, items, 6), strict=True))
    return workload(source.Ranker(rows), requests, {2: 0}, items, "model")


def retrieval(items: int, batch: int) -> Workload:
    """Only the scores are compared, since rounding may swap two items."""
    source = models()
    module = source.Retriever(max(items, source.BEST))
    requests = [[queries] for queries in draw_numbers(8, batch, 64)]
    return workload(module, requests, {0: 0}, items, "retrieval")


def graph_network(kind: str, matrix: csr_array) -> Workload:
    """Without loops, which PyTorch Geometric treats differently in a matrix."""
    edges, features = np.stack(matrix.tocoo().coords), draw_numbers(4, matrix.shape[0], 64)
    edges = edges[:, edges[0] != edges[1]]
    requests = [
        [x, np.ascontiguousarray(seeded(k).permutation(edges, axis=1), np.int64)]
        for k, x in enumerate(features)
    ]
    module = models().GraphNetwork(kind)
    return workload(module, requests, {0: 0, 1: 1}, matrix.nnz, "graph_network")
