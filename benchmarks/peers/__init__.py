"""The libraries that Sporadic is timed beside. Only the chosen ones are imported."""

import importlib
import importlib.metadata
from typing import Protocol

from peers import worker
from peers.form import Contender, Task

# Each peer's name, and the package that provides it.
PACKAGES = {
    "MKL": "mkl",
    "GraphBLAS": "suitesparse-graphblas",
    "SciPy": "scipy",
    "PyTorch": "torch",
    "Inductor": "torch",
    "ONNX Runtime": "onnxruntime",
    "OpenVINO": "openvino",
    "FAISS": "faiss-cpu",
    "TensorFlow": "tensorflow-cpu",
    "MindSpore": "mindspore",
}


def key_of(name: str) -> str:
    """The name of its module here, and on the command line."""
    return name.lower().replace(" ", "")


class Peer(Protocol):
    name: str
    version: str

    def contenders(self, task: Task) -> dict[str, Contender]: ...


class InProcess:
    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.version = importlib.metadata.version(PACKAGES[name])
        self.module = importlib.import_module(f"peers.{key_of(name)}")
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
