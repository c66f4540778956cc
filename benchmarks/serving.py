"""`sporadic serve` under load, beside a loop of runs and a Python server on TensorFlow."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import sporadic
from machine import BUILD
from workloads import imported

SECONDS = 2
ROUNDS = 7
CONNECTIONS = 16
PROGRAM = BUILD / "bin/sporadic"
PREDICT, INFER = "/v1/models/model:predict", "/v2/models/model/infer"

# For wrk: sends the lines of a file in turn, and prints the figures as JSON.
LOAD = """
local requests, sent = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request() sent = sent + 1 return requests[sent % #requests + 1] end
function done(all, latency)
  local e = all.errors
  print(string.format("[%f, %f, %f, %d]", all.requests / all.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


class Figures(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float


class Bench:
    """Half of the cores serve, and the others make the load."""

    def __init__(self, folder: Path) -> None:
        cores = sorted(os.sched_getaffinity(0))
        self.serving, self.loading = cores[: max(len(cores) // 2, 1)], cores[len(cores) // 2 :]
        self.folder, self.model = folder, folder / "model.sporadic"
        function, graph = imported.example()
        graph.save(self.model)
        imported.tensorflow().saved_model.save(function.model, str(folder / "saved"), function)
        rows = [
            {name: cell[0].decode() for name, cell in zip(graph.inputs, request, strict=True)}
            for request in imported.click_log(graph.inputs, 1)
        ]
        first = {name: [cell] for name, cell in rows[0].items()}
        self.expected = sporadic.Session(graph).run(first)["output_0"]
        self.feeds = [folder / f"{i}.json" for i in range(len(rows))]
        for path, row in zip(self.feeds, rows, strict=True):
            path.write_text(json.dumps({k: {"dtype": "string", "data": [row[k]]} for k in row}))
        self.bodies = {
            PREDICT: [json.dumps({"instances": [row]}) for row in rows],
            INFER: [json.dumps({"inputs": list(map(as_tensor, row.items()))}) for row in rows],
        }
        (folder / "load.lua").write_text(LOAD)

    def loop(self) -> float:
        """Runs a second, from a process of C++ on each of the server's cores."""
        command = [BUILD / "bin/run_loop", self.model, *self.feeds]
        loops = [
            subprocess.Popen(on([core], command), stdout=subprocess.PIPE) for core in self.serving
        ]
        return sum(float(loop.communicate()[0]) for loop in loops)

    @contextlib.contextmanager
    def server(self, command: list[Any]) -> Iterator[str]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        log = self.folder / "log"
        command = on(self.serving, [*command, "--port", port])
        with (
            log.open("w") as file,
            subprocess.Popen(command, stdout=file, stderr=file, cwd=self.folder) as process,
        ):
            try:
                while not is_listening(port):
                    if process.poll() is not None:
                        raise SystemExit(log.read_text())
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()

    def load(self, url: str, route: str, connections: int) -> Figures:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        answer = json.load(direct.open(url + route, self.bodies[route][0].encode()))
        score = answer["predictions"] if route == PREDICT else answer["outputs"][0]["data"]
        np.testing.assert_allclose(score, self.expected, rtol=1e-5)

        (self.folder / "bodies").write_text("\n".join(self.bodies[route]))
        threads = min(len(self.loading), connections)
        command = ["wrk", f"-t{threads}", f"-c{connections}", f"-d{SECONDS}", "-sload.lua"]
        printed = subprocess.check_output(
            on(self.loading, [*command, url + route, "--", "bodies"]), cwd=self.folder
        )
        *figures, failures = json.loads(printed.splitlines()[-1])
        if failures:
            raise SystemExit(f"{failures} requests to {route} failed")
        return Figures(*figures)


def as_tensor(cell: tuple[str, str]) -> dict[str, object]:
    return {"name": cell[0], "shape": [1], "datatype": "BYTES", "data": [cell[1]]}


def on(cores: list[int], command: list[Any]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run() -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        ours: list[Any] = [PROGRAM, "serve", bench.model]
        python = [sys.executable, "-m", "uvicorn", "python_server:app", "--no-access-log"]
        python += [
            "--app-dir",
            str(Path(__file__).parent),
            f"--workers={len(bench.serving)}",
        ]
        servers = {
            "`sporadic serve`, `:predict`": (ours, PREDICT),
            "`sporadic serve`, `/infer`": (ours, INFER),
            "`sporadic serve --batch 16`, `:predict`": ([*ours, "--batch=16"], PREDICT),
            "FastAPI and uvicorn on TensorFlow": (python, PREDICT),
        }
        rounds: dict[str, list[tuple[float, ...]]] = {name: [] for name in servers}
        for _ in range(ROUNDS):
            for name, (command, route) in servers.items():
                with bench.server(command) as url:
                    alone = bench.load(url, route, 1)
                    # Other load on the machine comes and goes, so the loop runs on either side.
                    before = bench.loop()
                    rate, *times = bench.load(url, route, CONNECTIONS * len(bench.serving))
                    loop = (before + bench.loop()) / 2
                rounds[name].append((rate, loop, rate / loop, *times, *alone[1:]))

    medians = {name: np.median(figures, axis=0).tolist() for name, figures in rounds.items()}
    peer = list(medians.values())[-1][0]
    print(
        "| Server | Requests a second | The loop's runs | Ratio to the loop | Ratio to Python "
        "| Median ms | 99th percentile | One client: median ms | 99th percentile |"
    )
    print("| --- " * 9 + "|")
    for name, (rate, loop, share, *times) in medians.items():
        rates = f"{rate:,.0f} | {loop:,.0f} | {share:.2f}x | {rate / peer:.0f}x"
        print(f"| {name} | {rates} | {' | '.join(f'{ms:.3g}' for ms in times)} |")
    return medians
