"""Runs existing cases on a peer, and reports where the two disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import StrEnum

from .cases import Case
from .departures import departure
from .matching import mismatch
from .worker import Answer, Worker


class Verdict(StrEnum):
    AGREES = "agrees"
    DIFFERS = "result differs"
    REFUSES = "refuses valid"
    ACCEPTS = "accepts invalid"
    CRASHES = "crashes"
    LACKS = "lacks"


def judge(case: Case, answer: Answer) -> tuple[Verdict, str]:
    if answer.kind in ("crashes", "lacks"):
        return Verdict(answer.kind), answer.detail
    if case.error is not None:
        return (Verdict.AGREES, "") if answer.kind == "refuses" else (Verdict.ACCEPTS, case.error)
    if answer.kind == "refuses":
        return Verdict.REFUSES, answer.detail
    difference = mismatch(case, answer.results)
    return (Verdict.DIFFERS, difference) if difference else (Verdict.AGREES, "")


def compare(peer: str, worker: Worker, cases: Iterable[Case]) -> Counter[Verdict]:
    """Prints each operator's counts and its cases that do not agree. Returns the total counts."""
    by_op = defaultdict(list)
    for case in cases:
        if case.awaits_recording:
            raise ValueError(f"{case.call.op} {case.name} has neither outputs nor an error")
        by_op[case.call.op].append(case)

    total: Counter[Verdict] = Counter()
    for op, group in by_op.items():
        names = defaultdict(list)
        counts: Counter[Verdict] = Counter()
        for case in group:
            verdict, detail = judge(case, worker.run(case.call))
            if verdict is Verdict.ACCEPTS:
                worker.restart()  # It may have written out of bounds.
            if verdict is Verdict.DIFFERS and (known := departure(peer, case.call)):
                detail += f" (known: {known})"
            counts[verdict] += 1
            names[verdict, detail].append(case.name)
        print(f"{op}: {_summary(counts)}")
        for (verdict, detail), alike in sorted(names.items()):
            if verdict is not Verdict.AGREES:
                which = "all cases" if len(alike) == len(group) > 1 else ", ".join(alike)
                print(f"  {verdict}: {which}: {detail}")
        total += counts
    print(f"{worker.oracle} on {total.total()} cases: {_summary(total)}")
    return total


def _summary(counts: Counter[Verdict]) -> str:
    return ", ".join(f"{verdict} {counts[verdict]}" for verdict in Verdict if counts[verdict])
