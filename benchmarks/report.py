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
        figure(result.gb_per_s),
        f"{result.one_thread_ms / result.ms:.2f}x",
        f"{result.peak_mb:.0f}",
        "; ".join(f"{label} {ms}" for label, ms in others),
        *[figure(result.loads_alone_ms)] * loads_alone,
    )


def ratios_by_group(results: Sequence[Result]) -> dict[str, dict[str, float]]:
    """Of the groups whose rows all have a ratio."""
    ratios = {result.name: result.ratio for result in results if result.ratio}
    return {
        group: {row.name: ratios[row.name] for row in rows}
        for group, rows in workloads.GROUPS.items()
        if all(row.name in ratios for row in rows)
    }


def geometric_means(results: Sequence[Result]) -> dict[str, float]:
    groups = ratios_by_group(results).items()
    return {group: statistics.geometric_mean(ratios.values()) for group, ratios in groups}


def print_summary(results: Sequence[Result]) -> None:
    if not any(result.ratio for result in results):
        return
    print()
    for group, mean in geometric_means(results).items():
        lowest, name = min((ratio, name) for name, ratio in ratios_by_group(results)[group].items())
        print(f"{group}: {mean:.2f}x in the geometric mean; the lowest is {name}, {lowest:.2f}x.")
    losses = ", ".join(result.name for result in results if result.ratio and result.ratio < 1)
    print(f"Below 1x: {losses or 'none'}.")
