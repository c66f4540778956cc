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
import scipy.sparse

import peers
import workloads
from inputs import Array
from program import Program

COLUMNS = (
    "Workload | Sporadic ms | Fastest peer | Peer ms | Ratio | Loads alone ms | GB/s | "
    "Read GB/s | Thread gain | Peak MB | Other peers, ms"
)
# OpenMP's threads spin for 200 ms after their work, which would slow whoever is timed next.
SETTLE_SECONDS = 0.25


def median_ms(call: Callable[[], object], repeat: int) -> float:
    call()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    time.sleep(SETTLE_SECONDS)
    return statistics.median(times)


def check_agreement(ours: Array, rivals: peers.Peers, magnitude: Array) -> None:
    for name, call in rivals.items():
        error = np.abs(call().reshape(ours.shape) - ours)
        if not np.all(error <= 1e-4 * magnitude + 1e-30):
            raise SystemExit(f"the results of Sporadic and {name} differ by {error.max()}")


def bytes_moved(workload: workloads.Workload, result: Array) -> int:
    """The sparse operand and the result once, and a row of the table for each entry."""
    moved = result.nbytes + workload.gathered.size * workload.feeds["x"][0].nbytes
    for name, feed in workload.feeds.items():
        if scipy.sparse.issparse(feed):
            moved += feed.indptr.nbytes + feed.indices.nbytes + feed.data.nbytes
        elif name != "x":
            moved += feed.nbytes
    return int(moved)


def measure(workload: workloads.Workload, program: Program, threads: int, rounds: int) -> list[str]:
    result = program.result()
    rivals = workload.make_peers()
    check_agreement(result, rivals, workload.magnitude())
    time.sleep(SETTLE_SECONDS)

    repeat = int(np.clip(200 / program.bench(threads, 3)["median_ms"], 5, 2000))
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for key, figure in (program.probe(threads) | program.bench(threads, repeat)).items():
            ours[key].append(figure)
        for name, call in rivals.items():
            theirs[name].append(median_ms(call, repeat))
        ours["one_thread_ms"].append(program.bench(1, repeat)["median_ms"])

    our = {key: statistics.median(figures) for key, figures in ours.items()}
    (peer_ms, peer), *others = sorted((statistics.median(ms), name) for name, ms in theirs.items())
    our_ms = our["median_ms"]
    return [
        f"{our_ms:.3g}",
        peer,
        f"{peer_ms:.3g}",
        f"**{peer_ms / our_ms:.2f}x**",
        f"{our['gather_ms']:.3g}",
        f"{bytes_moved(workload, result) / our_ms / 1e6:.0f}",
        f"{our['read_gb_per_s']:.0f}",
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
            cells = measure(workload, program, options.threads, options.rounds)
        print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
