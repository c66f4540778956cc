"""Checks one row's results, then times Sporadic and the peers in turn."""

import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import agreement
import machine
import memory
import sporadic
import timing
from inputs import Inputs
from peers import Peer
from peers.form import Contender, Form, in_turn
from peers.worker import PeerFailed
from workloads import Row
from workloads.workload import Model, Workload

# A form that takes this many times as long as the fastest peer gets no further turn.
HOPELESS = 2.5


@dataclass(frozen=True)
class Settings:
    threads: int
    rounds: int
    turn_ms: float
    loads_alone: bool


@dataclass(frozen=True)
class Result:
    name: str
    ms: float
    one_thread_ms: float
    # The fastest first.
    peers_ms: dict[str, float]
    ratio: float | None
    gb_per_s: float | None
    loads_alone_ms: float | None
    peak_mb: float


def warm_session(model: Model, threads: int) -> Form:
    session = sporadic.Session(model.graph, threads=threads)
    session.run(model.feeds)
    return Form(in_turn(session.run, [[feeds] for feeds in (model.feeds, *model.later_feeds)]))


def checked_rivals(
    row: Row, workload: Workload, ours: Form, peers: Sequence[Peer]
) -> dict[str, Contender]:
    """The check also warms them up."""
    results, rivals = workload.results or ours.call(), {}
    for peer in peers:
        try:
            for label, rival in peer.contenders(workload.task).items():
                if names := agreement.differing(workload, results, rival.results()):
                    sys.exit(f"{row.name}: Sporadic and {label} differ in {', '.join(names)}")
                rivals[label] = rival
        except PeerFailed as failure:
            print(f"{row.name}: {failure}", file=sys.stderr)
    return rivals


def take_turns(
    ours: Sequence[Contender], rivals: dict[str, Contender], settings: Settings
) -> tuple[list[float], dict[str, float]]:
    """The median of each one's turns."""
    our_turns: list[list[float]] = [[] for _ in ours]
    their_turns: dict[str, list[float]] = {label: [] for label in rivals}
    running = list(rivals)
    timing.wait_until_idle()
    for _ in range(settings.rounds):
        for contender, turns in zip(ours, our_turns, strict=True):
            turns.append(contender.median_ms(settings.turn_ms))
        for label in running:
            try:
                their_turns[label].append(rivals[label].median_ms(settings.turn_ms))
            except PeerFailed as failure:
                print(failure, file=sys.stderr)
                del their_turns[label]
        best = {label: min(turns) for label, turns in their_turns.items()}
        running = [label for label in best if best[label] < HOPELESS * min(best.values())]
    theirs = sorted((statistics.median(turns), label) for label, turns in their_turns.items())
    return list(map(statistics.median, our_turns)), {label: ms for ms, label in theirs}


def bytes_moved(workload: Workload, footprint: memory.Footprint) -> int:
    """Inputs and outputs once; but of a gathered table, a row for each entry."""
    moved = footprint.inputs + footprint.outputs
    if workload.gather:
        table, rows = workload.gather
        moved += rows.size * table[0].nbytes - table.nbytes
    return moved


def measure(row: Row, inputs: Inputs, peers: Sequence[Peer], settings: Settings) -> Result:
    workload = row.make(inputs)
    footprint = memory.footprint(workload.model, settings.threads)
    ours = [warm_session(workload.model, threads) for threads in (settings.threads, 1)]
    rivals = checked_rivals(row, workload, ours[0], peers)
    (ms, one_thread_ms), peers_ms = take_turns(ours, rivals, settings)
    gather = workload.gather if settings.loads_alone else None
    return Result(
        name=row.name,
        ms=ms,
        one_thread_ms=one_thread_ms,
        peers_ms=peers_ms,
        ratio=min(peers_ms.values()) / ms if peers_ms else None,
        gb_per_s=bytes_moved(workload, footprint) / ms / 1e6
        if workload.model.is_one_node
        else None,
        loads_alone_ms=machine.loads_alone_ms(gather, settings.threads) if gather else None,
        peak_mb=footprint.peak / 1e6,
    )
