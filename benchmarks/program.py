"""Sporadic's side of a benchmark: its programs, on files in a scratch folder."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from inputs import Array
from workloads.workload import Workload


def figures_of(*command: object) -> dict[str, float]:
    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return dict(json.loads(printed))


class Program:
    def __init__(self, workload: Workload, binaries: Path, folder: Path) -> None:
        self.workload = workload
        self.binaries = binaries
        self.folder = folder
        self.arguments = [str(folder / "graph.json")]
        self.declared: dict[str, dict[str, str]] = {}
        self.input_bytes = 0
        inputs = {name: self.feed(name, given) for name, given in workload.inputs.items()}
        graph = {
            "version": 1,
            "inputs": self.declared,
            "nodes": [
                {"name": "node", "op": workload.op, "inputs": inputs, "attrs": workload.attrs}
            ],
            "outputs": {name: f"node.{name}" for name in workload.outputs},
        }
        (folder / "graph.json").write_text(json.dumps(graph))
        if workload.gathered:
            np.save(folder / "gathered.npy", workload.gathered[1])

    def feed(self, name: str, given: Any) -> Any:
        """Returns the reference to an array, or those to a list of them."""
        if isinstance(given, list):
            return [self.feed(f"{name}{k}", array) for k, array in enumerate(given)]
        np.save(self.folder / f"{name}.npy", given)
        self.declared[name] = {"dtype": "string" if given.dtype.kind == "S" else given.dtype.name}
        self.arguments += ["--input", f"{name}={self.folder / name}.npy"]
        self.input_bytes += given.nbytes
        return name

    def results(self) -> list[Array]:
        paths = {name: self.folder / f"result_{name}.npy" for name in self.workload.outputs}
        options = [f"--output={name}={path}" for name, path in paths.items()]
        command = [str(self.binaries / "sporadic"), "run", *self.arguments, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return [np.load(path) for path in paths.values()]

    def bench(self, threads: int, repeat: int) -> dict[str, float]:
        options = ("--threads", threads, "--repeat", repeat, "--json")
        return figures_of(self.binaries / "sporadic", "bench", *self.arguments, *options)

    def probe(self, threads: int) -> dict[str, float]:
        """Nothing for a workload that gathers no rows."""
        if not self.workload.gathered:
            return {}
        files = (self.folder / f"{self.workload.gathered[0]}.npy", self.folder / "gathered.npy")
        return figures_of(self.binaries / "memory_probe", *files, threads)
