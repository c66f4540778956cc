"""Prints figures as Markdown, a row at a time."""

import statistics
from collections.abc import Sequence

import workloads
from contest import Result

COLUMNS = (
    "Workload",
    "Sporadic ms",
    "Fastest peer",
    "Peer ms",
    "Ratio",
    "Reach",
    "GB/s",
    "Thread gain",
    "Peak MB",
    "Other peers, ms",
)


def print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*columns: str) -> None:
    print_cells(*columns)
    print_cells(*["---"] * len(columns))


def figure(number: float | None) -> str:
    """Three significant digits, or a whole number."""
    if number is None:
        return ""
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def print_results_head(loads_alone: bool) -> None:
    print_head(*COLUMNS, *["Loads alone ms"] * loads_alone)


def print_result(result: Result, loads_alone: bool) -> None:
    peers = [(label, figure(ms)) for label, ms in result.peers_ms.items()]
    fastest, *others = peers or [("", "")]
    print_cells(
        result.name,
        figure(result.ms),
        *fastest,
        f"**{result.ratio:.2f}x**" if result.ratio else "",
        f"{result.reach:g}x",
        figure(result.gb_per_s),
        f"{result.one_thread_ms / result.ms:.2f}x",
        f"{result.peak_mb:.0f}",
        "; ".join(f"{label} {ms}" for label, ms in others),
        *[figure(result.loads_alone_ms)] * loads_alone,
    )


def geometric_mean(results: Sequence[Result]) -> float | None:
    """Of the headline rows, if they all have a ratio."""
    ratios = {result.name: result.ratio for result in results if result.ratio}
    if any(row.name not in ratios for row in workloads.HEADLINE):
        return None
    return statistics.geometric_mean(ratios[row.name] for row in workloads.HEADLINE)


def print_summary(results: Sequence[Result]) -> None:
    rated = [(result.ratio, result) for result in results if result.ratio]
    if not rated:
        return
    print()
    if mean := geometric_mean(results):
        print(f"The geometric mean of the first {len(workloads.HEADLINE)} rows is {mean:.2f}x.")
    reached = sum(ratio >= result.reach for ratio, result in rated)
    losses = ", ".join(result.name for ratio, result in rated if ratio < 1)
    print(f"At their Reach: {reached} of {len(rated)}. Below 1x: {losses or 'none'}.")
