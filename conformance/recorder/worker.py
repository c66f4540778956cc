"""Runs a peer in a process of its own, which is replaced when it crashes or hangs."""

import contextlib
import importlib
import multiprocessing
import os
import resource
import signal
import tempfile
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Literal, Self

from .cases import Call, Value, output_names
from .peers import Lacks

START_SECONDS = 300
# Given a shape that is not valid, a peer may try to fill all the memory that there is.
MEMORY_BYTES = 8 << 30


@dataclass(frozen=True)
class Answer:
    kind: Literal["results", "refuses", "crashes", "lacks"]
    detail: str = ""
    results: dict[str, Value] = field(default_factory=dict)


class Worker:
    def __init__(self, module: str, timeout: float) -> None:
        """`module` is as the package `peers` describes. A call may take `timeout` seconds."""
        self._module, self._timeout = module, timeout
        # A peer takes seconds to import, so each process is forked from one that has done so.
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([module])
        self._folder = tempfile.TemporaryDirectory()
        self._used = False
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def run(self, call: Call) -> Answer:
        was_used, self._used = self._used, True
        try:
            self._pipe.send(call.with_empties())
            if self._pipe.poll(self._timeout):
                answer: Answer = self._pipe.recv()
                return answer
            detail = f"no answer in {self._timeout:g} s"
        except (EOFError, ConnectionError):
            self._process.join(self._timeout)
            code = self._process.exitcode or 0
            detail = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        self.restart()
        # The damage may have been done by an earlier call.
        return self.run(call) if was_used else Answer("crashes", detail)

    def restart(self) -> None:
        self._stop()
        self._start()
        self._used = False

    def _start(self) -> None:
        self._pipe, theirs = self._context.Pipe()
        arguments = (self._module, self._folder.name, theirs)
        self._process: BaseProcess = self._context.Process(target=_serve, args=arguments)
        self._process.start()
        theirs.close()
        try:
            if not self._pipe.poll(START_SECONDS):
                raise EOFError
            self.oracle: str = self._pipe.recv()
        except EOFError:
            self._stop()
            raise OSError(f"{self._module} did not start") from None

    def _stop(self) -> None:
        assert self._process.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(module: str, folder: str, pipe: Connection) -> None:
    os.setpgid(0, 0)  # So that a compiler which the peer starts is stopped with it.
    peer = importlib.import_module(module)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    # Peers log each refusal at length, and leave files in the working folder.
    os.chdir(folder)
    for stream in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    pipe.send(peer.ORACLE)
    while True:
        call = pipe.recv()
        try:
            results = peer.run(call)
        except Exception as error:
            kind: Literal["lacks", "refuses"] = "lacks" if isinstance(error, Lacks) else "refuses"
            pipe.send(Answer(kind, " ".join(str(error).split())[:400]))
        else:
            named = dict(zip(output_names(call.op), results, strict=True))
            pipe.send(Answer("results", results=named))
