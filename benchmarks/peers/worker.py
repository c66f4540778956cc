"""Runs a peer in a process of its own, in the environment .venv-NAME. It times itself there."""

import atexit
import os
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import peers
import timing
from inputs import Array
from peers.form import Contender, Task

BENCHMARKS = Path(__file__).parents[1]
PATIENCE_SECONDS = 60
SERVE = """
import sys
sys.path.insert(0, sys.argv[1])
from peers.worker import serve
serve(int(sys.argv[2]))
"""


class PeerFailed(Exception):
    """The peer crashed or hung. The row goes on without it."""


class Worker:
    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.threads = threads
        self.python = BENCHMARKS.parent / f".venv-{name.lower()}/bin/python"
        if not self.python.exists():
            raise ImportError(f"there is no {self.python}")
        # MindSpore writes the kernels that it compiles into its working folder.
        self.scratch = tempfile.TemporaryDirectory()
        self.launch()
        atexit.register(self.stop)

    def launch(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [self.python, "-c", SERVE, BENCHMARKS, str(theirs.fileno())],
                cwd=self.scratch.name,
                pass_fds=[theirs.fileno()],
                stdout=subprocess.DEVNULL,
                process_group=0,
            )
        self.connection = Connection(ours.detach())
        self.version: str = self.ask(self.name, self.threads)

    def stop(self) -> None:
        """With any helpers that the peer has started."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def ask(self, *request: object) -> Any:
        try:
            self.connection.send(request)
            if not self.connection.poll(PATIENCE_SECONDS):
                raise TimeoutError(f"no answer in {PATIENCE_SECONDS} s")
            return self.connection.recv()
        except (EOFError, OSError) as error:
            self.stop()
            raise PeerFailed(f"{self.name} failed: {str(error) or 'its process ended'}") from error

    def contenders(self, task: Task) -> dict[str, Contender]:
        if self.process.returncode is not None:
            self.launch()
        # Operands are large, and some do not pickle, so they are sent only if they are wanted.
        if not self.ask("offers", task.name):
            return {}
        return {label: Remote(self, label) for label in self.ask("prepare", task)}


@dataclass(frozen=True)
class Remote:
    worker: Worker
    label: str

    def results(self) -> list[Array]:
        return list(self.worker.ask("results", self.label))

    def median_ms(self, turn_ms: float) -> float:
        return float(self.worker.ask("median_ms", self.label, turn_ms))


def serve(descriptor: int) -> None:
    """The worker's side."""
    connection = Connection(descriptor)
    peer = peers.InProcess(*connection.recv())
    connection.send(peer.version)
    contenders: dict[str, Contender] = {}
    while True:
        match connection.recv():
            case "offers", name:
                contenders.clear()
                connection.send(hasattr(peer.module, name))
            case "prepare", task:
                contenders = peer.contenders(task)
                connection.send(list(contenders))
            case "results", label:
                results = contenders[label].results()
                timing.wait_until_idle()
                connection.send(results)
            case "median_ms", label, turn_ms:
                connection.send(contenders[label].median_ms(turn_ms))
