"""Gives calls their expected outputs, by running them on a peer."""

from collections import Counter
from dataclasses import replace

from .cases import Case
from .departures import departure
from .generators import generate
from .worker import Worker

# How many draws in a row may come to nothing. Some peers take few of an operator's valid inputs.
PATIENCE = 1000


class NotRecorded(Exception):
    """The peer gave no results, or is known to give wrong ones."""


def complete(peer: str, worker: Worker, case: Case) -> Case:
    if known := departure(peer, case.call):
        raise NotRecorded(f"departs: {known}")
    answer = worker.run(case.call)
    if answer.kind != "results":
        raise NotRecorded(f"{answer.kind}: {answer.detail}")
    check = "ordering" if case.call.op == "SparseMatrixOrderingAMD" else None
    return replace(case, outputs=answer.results, oracle=worker.oracle, check=check)


def record(peer: str, worker: Worker, op: str, count: int, seed: int) -> list[Case]:
    """Up to `count` new cases. Prints how many there are, and why draws were passed over."""
    cases: list[Case] = []
    passed_over: Counter[str] = Counter()
    draws, misses = generate(op, seed), 0
    while len(cases) < count and misses < PATIENCE:
        try:
            cases.append(complete(peer, worker, next(draws)))
            misses = 0
        except NotRecorded as reason:
            passed_over[str(reason)] += 1
            misses += 1
    print(f"{op}: {len(cases)} recorded, {passed_over.total()} passed over")
    for text, times in passed_over.most_common(3):
        print(f"  {times} {text}")
    return cases


def fill_in(peer: str, worker: Worker, case: Case) -> Case:
    """The case with outputs, unless it has an expectation already or the peer gives none."""
    if case.awaits_recording:
        try:
            return complete(peer, worker, case)
        except NotRecorded as reason:
            print(f"{case.call.op} {case.name} is left without outputs; the peer {reason}")
    return case
