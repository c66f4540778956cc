"""What a row of the benchmark is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inputs import Array
from peers import Peers

SEED = 2026


def seeded(offset: int = 0) -> np.random.Generator:
    return np.random.default_rng(SEED + offset)


@dataclass(frozen=True)
class Workload:
    """One node of `op`. Each of its `inputs` is fed: an array, or a list of them."""

    op: str
    inputs: dict[str, Any]
    # Those that are compared with the peers'. The node computes its others too.
    outputs: Sequence[str]
    peers: Peers
    attrs: dict[str, Any] = field(default_factory=dict)
    # Bounds the terms of each float, to which rounding errors are proportional; by default, itself.
    magnitude: Array | None = None
    # The input whose rows it gathers, and which ones.
    gathered: tuple[str, Array] | None = None
