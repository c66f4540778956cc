"""What the runtime itself costs: a node, a start, the library, a compilation, memory, a step."""

import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import contest
import machine
import memory
import report
import sporadic
import workloads
from inputs import Inputs, seeded
from peers.form import Form
from sporadic import ops

CHAIN = 1000


class Cost(NamedTuple):
    measured: str
    figures: dict[str, float]


def write_chain(folder: Path, nodes: int) -> Path:
    """A graph that adds x to itself again and again."""
    names = ["x", *(f"n{k}" for k in range(nodes))]
    graph = {
        "version": 1,
        "inputs": {"x": {"dtype": "float32", "shape": [-1]}},
        "nodes": [
            {"name": names[k + 1], "op": "Add", "inputs": {"x": names[k], "y": "x"}}
            for k in range(nodes)
        ],
        "outputs": {"y": names[-1]},
    }
    path = folder / f"chain{nodes}.json"
    path.write_text(json.dumps(graph))
    return path


def node(folder: Path, settings: contest.Settings) -> Cost:
    """Unoptimised, so that no pass fuses the nodes; less a chain of one, which is the call."""
    feeds = {"x": np.ones(4, np.float32)}

    def chain(nodes: int) -> Form:
        graph = sporadic.load(write_chain(folder, nodes))
        session = sporadic.Session(graph, threads=settings.threads, optimize=False)
        return Form(lambda: session.run(feeds))

    (short, long), _ = contest.take_turns([chain(1), chain(1 + CHAIN)], {}, settings)
    ns = 1e6 * (long - short) / CHAIN
    return Cost(f"{ns:.0f} ns", {"node_ns": ns})


def process_start(folder: Path, settings: contest.Settings) -> Cost:
    np.save(folder / "x.npy", np.ones(4, np.float32))
    arguments = write_chain(folder, 10), f"--input=x={folder / 'x.npy'}", "--json"
    run = Form(lambda: machine.run_program("sporadic", "run", *arguments))
    (ms,), _ = contest.take_turns([run], {}, settings)
    mb = json.loads(machine.run_program("sporadic", "bench", *arguments))["peak_memory_mb"]
    return Cost(f"{ms:.1f} ms and {mb:.1f} MB", {"start_ms": ms, "start_mb": mb})


def library(folder: Path) -> Cost:
    stripped = folder / "stripped.so"
    subprocess.run(["strip", "-o", stripped, machine.BUILD / "lib/libsporadic.so"], check=True)
    mb = stripped.stat().st_size / 1e6
    return Cost(f"{mb:.1f} MB", {"library_mb": mb})


def compilation(folder: Path, inputs: Inputs) -> Cost:
    def us_per_node(nodes: int) -> float:
        path = write_chain(folder, nodes)
        start = time.perf_counter()
        sporadic.Session(sporadic.load(path))
        return 1e6 * (time.perf_counter() - start) / nodes

    times = {nodes: us_per_node(nodes) for nodes in map(inputs.grown, (1000, 10_000, 100_000))}
    return Cost(
        "; ".join(f"{us:.1f} µs a node at {nodes:,}" for nodes, us in times.items()),
        {f"compile_us_per_node_at_{nodes}": us for nodes, us in times.items()},
    )


def peak_memory(inputs: Inputs, threads: int) -> Cost:
    def multiple(row: workloads.Row) -> float:
        used = memory.footprint(row.make(inputs).model, threads)
        return used.peak / (used.inputs + used.outputs)

    multiples = {row.name: multiple(row) for row in workloads.OPERATORS}
    worst = max(multiples, key=multiples.__getitem__)
    return Cost(
        f"at most {multiples[worst]:.2f} times ({worst})",
        {f"peak_memory_multiple_of_{name}": times for name, times in multiples.items()},
    )


def row_sparse_step(inputs: Inputs, settings: contest.Settings) -> Cost:
    """A lookup of 1,024 rows of 16 floats, a loss, its gradient, and Adam."""

    def trainer(rows: int) -> sporadic.Session:
        graph = sporadic.Graph()
        table = graph.variable("table", np.ones((rows, 16), np.float32))
        looked_up = ops.Gather(table, graph.input("ids", "int64", [None]))
        sporadic.minimize(ops.Mul(looked_up, looked_up), [table], sporadic.Adam(1e-6))
        return sporadic.Session(graph, threads=settings.threads)

    def steps(session: sporadic.Session, reach: int) -> Form:
        batches = itertools.cycle(seeded().integers(reach, size=(1000, 1024)))
        session.run({"ids": next(batches)})  # The first step copies the initial values.
        return Form(lambda: session.run({"ids": next(batches)}))

    few, many = inputs.grown(10**4), inputs.grown(10**7)
    large = trainer(many)
    forms = [steps(trainer(few), few), steps(large, few), steps(large, many)]
    small_us, large_us, spread_us = (1e3 * ms for ms in contest.take_turns(forms, {}, settings)[0])
    return Cost(
        f"{small_us:.0f} µs on {few:,} rows; {large_us:.0f} µs on {many:,} with the same ids, "
        f"and {spread_us:.0f} µs with ids from all of them",
        {"small_step_us": small_us, "large_step_us": large_us, "spread_step_us": spread_us},
    )


def run(inputs: Inputs, settings: contest.Settings) -> dict[str, float]:
    figures: dict[str, float] = {}

    def add(what: str, cost: Cost) -> None:
        report.print_cells(what, cost.measured)
        figures.update(cost.figures)

    report.print_head("Runtime cost", "Measured")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        add("A node in a chain of tiny operators", node(folder, settings))
        add("Process start to first result", process_start(folder, settings))
        add("CPU library, stripped", library(folder))
        add("Load and compile", compilation(folder, inputs))
    add("Peak memory of an operator", peak_memory(inputs, settings.threads))
    add("A row-sparse step of Adam", row_sparse_step(inputs, settings))
    return figures
