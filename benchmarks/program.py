"""Sporadic's side of a benchmark: its programs, on files in a scratch folder."""

import json
import subprocess
from pathlib import Path

import numpy as np
import scipy.sparse

from inputs import Array
from workloads import Workload


def figures_of(*command: object) -> dict[str, float]:
    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return dict(json.loads(printed))


class Program:
    def __init__(self, workload: Workload, binaries: Path, folder: Path) -> None:
        self.binaries = binaries
        self.folder = folder
        self.arguments = [str(folder / "graph.json")]
        declared = {}
        for name, value in workload.feeds.items():
            is_sparse = scipy.sparse.issparse(value)
            path = folder / f"{name}.{'npz' if is_sparse else 'npy'}"
            if is_sparse:
                scipy.sparse.save_npz(path, value, compressed=False)
            else:
                np.save(path, value)
            layout = "csr" if is_sparse else "dense"
            declared[name] = {"layout": layout, "dtype": value.dtype.name}
            self.arguments += ["--input", f"{name}={path}"]
        node = {"name": "y", "op": workload.op, "inputs": workload.arguments}
        graph = {"version": 1, "inputs": declared, "nodes": [node], "outputs": {"y": "y"}}
        (folder / "graph.json").write_text(json.dumps(graph))
        np.save(folder / "gathered.npy", workload.gathered)

    def result(self) -> Array:
        path = self.folder / "y.npy"
        command = [str(self.binaries / "sporadic"), "run", *self.arguments, "--output", f"y={path}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return np.asarray(np.load(path))

    def bench(self, threads: int, repeat: int) -> dict[str, float]:
        options = ("--threads", threads, "--repeat", repeat, "--json")
        return figures_of(self.binaries / "sporadic", "bench", *self.arguments, *options)

    def probe(self, threads: int) -> dict[str, float]:
        files = (self.folder / "x.npy", self.folder / "gathered.npy")
        return figures_of(self.binaries / "memory_probe", *files, threads)
