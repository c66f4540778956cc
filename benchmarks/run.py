"""Times Sporadic beside its peers, in turn and in one run, and prints a Markdown table."""

import argparse
import os
import re
import statistics
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

import peers
import workloads
from inputs import Array
from program import Program
from workloads.workload import Workload

COLUMNS = (
    "Workload | Sporadic ms | Fastest peer | Peer ms | Ratio | Loads alone ms | GB/s | "
    "Read GB/s | Thread gain | Peak MB | Other peers, ms"
)
# OpenMP's threads spin for 200 ms after their work, which would slow whoever is timed next.
SETTLE_SECONDS = 0.25
# A slow peer gets fewer calls a round.
FEWEST_CALLS = 3
MOST_MS = 1000


def median_ms(call: Callable[[], object], repeat: int) -> float:
    call()
    times: list[float] = []
    while len(times) < repeat and (len(times) < FEWEST_CALLS or sum(times) < MOST_MS):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    time.sleep(SETTLE_SECONDS)
    return statistics.median(times)


def check_agreement(workload: Workload, results: list[Array]) -> None:
    for name, peer in workload.peers.items():
        outputs = zip(workload.outputs, results, peer.outputs(peer.call()), strict=True)
        for output, ours, given in outputs:
            theirs = np.asarray(given).reshape(ours.shape)
            if ours.dtype.kind == "f":
                magnitude = np.abs(ours) if workload.magnitude is None else workload.magnitude
                agree = np.all(np.abs(theirs - ours) <= 1e-4 * magnitude + 1e-30)
            else:
                agree = np.all(theirs == ours)
            if not agree:
                raise SystemExit(f"Sporadic and {name} differ in {output} of {workload.op}")


def bytes_moved(program: Program, results: list[Array]) -> int:
    """Inputs and results once; but of a gathered table, a row for each entry."""
    moved = program.input_bytes + sum(result.nbytes for result in results)
    if program.workload.gathered:
        name, rows = program.workload.gathered
        table = program.workload.inputs[name]
        moved += rows.size * table[0].nbytes - table.nbytes
    return moved


def measure(program: Program, threads: int, rounds: int) -> list[str]:
    results = program.results()
    check_agreement(program.workload, results)
    time.sleep(SETTLE_SECONDS)

    repeat = int(np.clip(200 / program.bench(threads, 3)["median_ms"], 5, 2000))
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for key, figure in (program.probe(threads) | program.bench(threads, repeat)).items():
            ours[key].append(figure)
        for name, rival in program.workload.peers.items():
            theirs[name].append(median_ms(rival.call, repeat))
        ours["one_thread_ms"].append(program.bench(1, repeat)["median_ms"])

    our = {key: statistics.median(figures) for key, figures in ours.items()}
    (peer_ms, peer), *others = sorted((statistics.median(ms), name) for name, ms in theirs.items())
    our_ms = our["median_ms"]
    return [
        f"{our_ms:.4g}",
        peer,
        f"{peer_ms:.4g}",
        f"**{peer_ms / our_ms:.2f}x**",
        f"{our['gather_ms']:.3g}" if "gather_ms" in our else "",
        f"{bytes_moved(program, results) / our_ms / 1e6:.0f}",
        f"{our['read_gb_per_s']:.0f}" if "read_gb_per_s" in our else "",
        f"{our['one_thread_ms'] / our_ms:.2f}x",
        f"{our['peak_memory_mb']:.0f}",
        ", ".join(f"{name} {ms:.4g}" for ms, name in others),
    ]


def processor() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else os.uname().machine


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("rows", nargs="*", help="workloads to time (default: all)")
    parser.add_argument("--scale", type=int, default=18, help="log2 of R-MAT's rows; all follow it")
    parser.add_argument("--matrices", nargs="+", type=Path, help="time these .mtx files instead")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender gets")
    parser.add_argument("--binaries", type=Path, default=Path(__file__).parents[1] / "build/bin")
    options = parser.parse_args()
    if options.matrices:
        known = workloads.from_files(options.matrices)
    else:
        known = workloads.generated(options.scale)
    if unknown := set(options.rows) - set(known):
        parser.error(f"unknown workloads {sorted(unknown)}; choose from {', '.join(known)}")

    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    peers.set_threads(options.threads)
    print(f"{processor()}, {options.threads} threads; {peers.versions()}\n")
    print(f"| {COLUMNS} |\n|{' --- |' * (COLUMNS.count('|') + 1)}")
    for name in options.rows or known:
        workload = known[name]()
        with tempfile.TemporaryDirectory() as folder:
            program = Program(workload, options.binaries, Path(folder))
            cells = measure(program, options.threads, options.rounds)
        print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
