"""The table of departures, and the tests of inputs that they share."""

from collections.abc import Callable

import numpy as np

from .. import batched_csr
from ..cases import Call
from ..tensor import Array

# Says whether a call is affected. Its name says what the peer does, and is shown in reports.
Departure = Callable[[Call], bool]
DEPARTURES: dict[tuple[str, str], list[Departure]] = {}


def departs(peers: str, *ops: str) -> Callable[[Departure], Departure]:
    def register(departure: Departure) -> Departure:
        for peer in peers.split():
            for op in ops:
                DEPARTURES.setdefault((peer, op), []).append(departure)
        return departure

    return register


def unsorted(indices: Array) -> bool:
    rows: list[list[int]] = indices.tolist()
    return rows != sorted(rows)


def repeats(indices: Array) -> bool:
    return len(np.unique(indices, axis=0)) < len(indices)


def non_finite(call: Call, *names: str) -> bool:
    return not all(np.isfinite(call[name]).all() for name in names)


def entries(call: Call, operand: int = 0) -> Array:
    return batched_csr.coordinates(batched_csr.operand(call, operand))
