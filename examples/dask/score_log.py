"""Scores the partitions of a log on a Dask cluster, with one compiled graph in each worker.

Usage: python score_log.py [--partitions N] [--lines N]

The log is made up, and the cluster is two local processes. On a real one, give `score_on_cluster`
its client, and paths that the workers can read.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster, WorkerPlugin, get_worker
from numpy.typing import NDArray

import sporadic
from sporadic import ops

BUCKETS = 10_000
WIDTH = 16


def build_model() -> sporadic.Graph:
    """The chance of a click, from the mean embedding of a search's words; with random weights."""
    random = np.random.default_rng(0)
    graph = sporadic.Graph()
    indices, words, shape = ops.StringSplit(graph.input("searches", "string", [None]))
    ids = ops.StringToHashBucketFast(words, num_buckets=BUCKETS)
    table = random.normal(size=(BUCKETS, WIDTH)).astype(np.float32)
    pooled = ops.SparseEmbeddingBag(table, indices, ids, shape, weights=[], combiner="mean")
    logits = ops.ReduceSum(ops.Mul(pooled, random.normal(size=WIDTH).astype(np.float32)), axis=1)
    graph.output("scores", ops.Sigmoid(logits))
    return graph


def write_log(folder: Path, partitions: int, lines: int) -> list[Path]:
    """Each line is a search of up to seven words."""
    random = np.random.default_rng(1)
    paths = [folder / f"searches-{number}.log" for number in range(partitions)]
    for path in paths:
        searches = (random.zipf(1.3, length) for length in random.integers(0, 8, lines))
        path.write_text("".join(" ".join(f"word{n}" for n in words) + "\n" for words in searches))
    return paths


def score(session: sporadic.Session, path: Path) -> NDArray[np.float32]:
    return np.asarray(session.run({"searches": path.read_bytes().splitlines()})["scores"])


class Model(WorkerPlugin):  # type: ignore[misc]
    """Dask sends the pickled graph to each worker, a late one too, and calls `setup` there."""

    name = "model"

    def __init__(self, graph: sporadic.Graph) -> None:
        self.graph = graph

    def setup(self, worker: Any) -> None:
        # The worker's threads share the session, and are parallelism enough.
        self.session = sporadic.Session(self.graph, threads=1)


def score_in_worker(path: Path) -> NDArray[np.float32]:
    return score(get_worker().plugins[Model.name].session, path)


def score_on_cluster(client: Any, graph: sporadic.Graph, paths: list[Path]) -> NDArray[np.float32]:
    client.register_plugin(Model(graph))
    return np.concatenate(client.gather(client.map(score_in_worker, paths, pure=False)))


def local_cluster() -> Any:
    return LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        # Even without a dashboard the scheduler serves HTTP, by default on every interface.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores a made-up log on a local Dask cluster.")
    parser.add_argument("--partitions", type=int, default=8)
    parser.add_argument("--lines", type=int, default=10_000, help="in each partition")
    options = parser.parse_args()

    graph = build_model()
    with tempfile.TemporaryDirectory() as folder:
        paths = write_log(Path(folder), options.partitions, options.lines)
        with local_cluster() as cluster, Client(cluster) as client:
            scores = score_on_cluster(client, graph, paths)
        session = sporadic.Session(graph)
        expected = np.concatenate([score(session, path) for path in paths])
    if not np.array_equal(scores, expected):
        raise SystemExit("The cluster's scores differ from those of one process.")
    print(f"Scored {scores.size} searches, mean {scores.mean():.4f}; one process gives the same.")


if __name__ == "__main__":
    main()
