"""What the machine is, and what its memory allows."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import sporadic
from workloads.workload import RowLoads

# The package is build/python/sporadic.
BUILD = Path(sporadic.__file__).parents[2]


def processor() -> str:
    """With its widest vectors."""
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", info)
    name = model[1] if model else os.uname().machine
    for flag, vectors in (("avx512f", "AVX-512"), ("avx2", "AVX2")):
        if flag in info:
            return f"{name} ({vectors})"
    return name


def read_gb_per_s(threads: int) -> float:
    nothing = RowLoads(np.zeros((1, 1), np.float32), np.zeros(1, np.int32))
    return probe(nothing, threads)["read_gb_per_s"]


def loads_alone_ms(gather: RowLoads, threads: int) -> float:
    return probe(gather, threads)["gather_ms"]


def probe(gather: RowLoads, threads: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        table, rows = Path(folder, "table.npy"), Path(folder, "rows.npy")
        np.save(table, gather.table)
        np.save(rows, gather.rows)
        return dict(json.loads(run_program("memory_probe", table, rows, threads)))


def run_program(name: str, *arguments: object) -> bytes:
    return subprocess.check_output([BUILD / "bin" / name, *map(str, arguments)])
