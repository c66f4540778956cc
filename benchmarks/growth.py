"""Sporadic's time and memory for each entry, at a tenth of the size, at it, and at ten times it."""

from collections.abc import Sequence
from typing import NamedTuple

import contest
import memory
import report
from inputs import Inputs
from workloads import Row

FACTORS = (0.1, 1, 10)


class Cost(NamedTuple):
    entries: int
    ns_per_entry: float
    bytes_per_entry: float


def cost(row: Row, inputs: Inputs, settings: contest.Settings) -> Cost:
    workload = row.make(inputs)
    peak = memory.footprint(workload.model, settings.threads).peak
    ours = contest.warm_session(workload.model, settings.threads)
    (ms,), _ = contest.take_turns([ours], {}, settings)
    return Cost(workload.entries, 1e6 * ms / workload.entries, peak / workload.entries)


def run(rows: Sequence[Row], size: float, settings: contest.Settings) -> dict[str, object]:
    sizes = [Inputs(size * factor) for factor in FACTORS]
    columns = (f"{unit} an entry, {factor:g}x" for unit in ("ns", "Bytes") for factor in FACTORS)
    report.print_head("Workload", "Entries, 1x", *columns)
    figures: dict[str, object] = {}
    for row in rows:
        costs = [cost(row, inputs, settings) for inputs in sizes]
        entries, times, peaks = zip(*costs, strict=True)
        report.print_cells(row.name, f"{entries[1]:,}", *map(report.figure, times + peaks))
        figures[row.name] = [each._asdict() for each in costs]
    return figures
