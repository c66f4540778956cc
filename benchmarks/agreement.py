"""Checks that a peer computes what Sporadic does."""

from collections.abc import Mapping, Sequence

import numpy as np

from inputs import Array
from workloads.workload import Workload

# Some peers add tens of thousands of float32 terms one by one.
TOLERANCE = 1e-4


def differing(workload: Workload, ours: Mapping[str, Array], theirs: Sequence[Array]) -> list[str]:
    """The names of the outputs that differ."""

    def agree(our: Array, their: Array) -> bool:
        if our.squeeze().shape != their.squeeze().shape:
            return False
        their = their.reshape(our.shape)
        if our.dtype.kind != "f":
            return np.array_equal(our, their)
        return bool(np.all(abs(their - our) <= TOLERANCE * workload.magnitude(our) + 1e-30))

    pairs = zip(workload.compared, theirs, strict=True)
    return [name for name, their in pairs if not agree(ours[name], their)]
