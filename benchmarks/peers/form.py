"""What a row asks of a peer, and what the peer offers."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np

import timing
from inputs import Array


class Contender(Protocol):
    def results(self) -> list[Array]: ...
    def median_ms(self, turn_ms: float) -> float: ...


@dataclass(frozen=True)
class Form:
    """One way to do a task. Its operands are converted beforehand."""

    call: Callable[[], Any]
    # The compared outputs, from what the call returns. This is not timed.
    outputs: Callable[[Any], Sequence[Any]] = lambda result: [result]
    # Tells the forms of one peer apart.
    note: str = ""

    def results(self) -> list[Array]:
        return [np.asarray(output) for output in self.outputs(self.call())]

    def median_ms(self, turn_ms: float) -> float:
        return timing.median_ms(self.call, turn_ms)


class Task:
    """A peer takes part if its module has a function of this name, which yields its forms."""

    def __init__(self, name: str, *operands: object) -> None:
        self.name = name
        self.operands = operands

    def forms(self, peer: ModuleType) -> list[Form]:
        return list(getattr(peer, self.name)(*self.operands)) if hasattr(peer, self.name) else []


def in_turn(function: Callable[..., Any], requests: Sequence[Sequence[Any]]) -> Callable[[], Any]:
    """Each call passes it the arguments of the next request, from the first on."""
    return itertools.starmap(function, itertools.cycle(requests)).__next__


def csr_parts(matrix: Any) -> list[Array]:
    """The compared outputs of a SciPy CSR matrix, whose columns need not be sorted."""
    matrix = matrix.sorted_indices()
    return [matrix.indptr, matrix.indices, matrix.data]
