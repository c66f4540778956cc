"""The libraries that Sporadic is timed beside. Only the chosen ones are imported."""

import importlib
import importlib.metadata
from typing import Protocol

from peers import worker
from peers.form import Contender, Task

# Each peer's name, and the package that provides it. Its module here is the name in lower case.
PACKAGES = {
    "MKL": "mkl",
    "GraphBLAS": "suitesparse-graphblas",
    "SciPy": "scipy",
    "PyTorch": "torch",
    "TensorFlow": "tensorflow-cpu",
    "MindSpore": "mindspore",
}


class Peer(Protocol):
    name: str
    version: str

    def contenders(self, task: Task) -> dict[str, Contender]: ...


class InProcess:
    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.version = importlib.metadata.version(PACKAGES[name])
        self.module = importlib.import_module(f"peers.{name.lower()}")
        self.module.start(threads)

    def contenders(self, task: Task) -> dict[str, Contender]:
        return {
            f"{self.name} ({form.note})" if form.note else self.name: form
            for form in task.forms(self.module)
        }


def start(name: str, threads: int) -> Peer:
    """Raises `ImportError` if the peer is not installed."""
    # MindSpore needs NumPy 1, and Sporadic NumPy 2.
    return worker.Worker(name, threads) if name == "MindSpore" else InProcess(name, threads)
