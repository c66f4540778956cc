"""The example in examples/dask."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
from distributed import Client

import sporadic

EXAMPLE = Path(__file__).parents[2] / "examples/dask"


def test_each_worker_compiles_once_and_agrees_with_one_process(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    example = importlib.import_module("score_log")
    graph, paths = example.build_model(), example.write_log(tmp_path, partitions=12, lines=300)

    def count_compilations(dask_worker):
        compile_graph, dask_worker.compilations = sporadic._core.compile, 0

        def counted(*arguments):
            dask_worker.compilations += 1
            return compile_graph(*arguments)

        sporadic._core.compile = counted

    with example.local_cluster() as cluster, Client(cluster) as client:
        client.run(count_compilations)
        scores = example.score_on_cluster(client, graph, paths)
        workers = client.run(lambda dask_worker: dask_worker.compilations)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
        processes = [psutil.Process(), *psutil.Process().children()]
        sockets = [socket for process in processes for socket in process.net_connections()]

    assert list(workers.values()) == [1, 1]
    assert sum(tasks.values()) == 12
    assert min(tasks.values()) > 0
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    session = sporadic.Session(graph)
    searches = [line for path in paths for line in path.read_text().splitlines()]
    np.testing.assert_array_equal(scores, session.run({"searches": searches})["scores"])
    assert len(np.unique(scores)) > 1000


def test_the_script():
    command = [sys.executable, EXAMPLE / "score_log.py", "--partitions", "3", "--lines", "100"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    assert printed.stdout.startswith("Scored 300 searches")
