"""The peak memory of a run, apart from all else that this process holds."""

import ctypes
import gc
import re
from pathlib import Path
from typing import NamedTuple

import sporadic
from workloads.workload import Model


class Footprint(NamedTuple):
    """In bytes. The peak is the inputs, and the most that compiling and two runs add to them."""

    peak: int
    inputs: int
    outputs: int


def footprint(model: Model, threads: int) -> Footprint:
    # Free pages that the process still holds would be reused unseen.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Lowers the recorded peak to the present size.
    before = peak_bytes()
    session = sporadic.Session(model.graph, threads=threads)
    session.run(model.feeds)
    outputs = sum(array.nbytes for array in session.run(model.feeds).values())
    return Footprint(model.input_bytes + peak_bytes() - before, model.input_bytes, outputs)


def peak_bytes() -> int:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])
