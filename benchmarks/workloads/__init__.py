"""The rows of the benchmark."""

import functools
from collections.abc import Callable
from pathlib import Path

import scipy.io

import inputs
from workloads import coo, csr, features
from workloads.workload import Workload, seeded


def generated(scale: int) -> dict[str, Callable[[], Workload]]:
    """At scale 18 these have their standard sizes; each step doubles or halves them."""
    growth = 2.0 ** (scale - 18)

    def grown(size: int) -> int:
        return max(round(size * growth), 1)

    rmat = functools.cache(lambda: inputs.rmat(seeded(), scale))
    other_rmat = functools.cache(lambda: inputs.rmat(seeded(1), scale))
    bags = functools.cache(lambda: inputs.bags(seeded(), grown(16384), grown(2**20)))
    side = round(100 * growth ** (1 / 3))
    return {
        "spmm-16": lambda: csr.product(rmat(), 16),
        "spmm-64": lambda: csr.product(rmat(), 64),
        "spmm-256": lambda: csr.product(rmat(), 256),
        "spmv-rmat": lambda: csr.product(rmat(), 1),
        "spmv-stencil": lambda: csr.product(inputs.stencil(seeded(), side), 1),
        "coo-matmul-64": lambda: coo.product(rmat(), 64),
        "spgemm": lambda: csr.square(inputs.rmat(seeded(), scale - 4)),
        "transpose": lambda: csr.transpose(rmat()),
        "csr-add": lambda: csr.add(rmat(), other_rmat()),
        "coo-add": lambda: coo.add(rmat(), other_rmat()),
        "reorder": lambda: coo.reorder(rmat()),
        "softmax": lambda: coo.softmax(rmat()),
        "fill-empty-rows": lambda: coo.fill_empty_rows(rmat()),
        "embedding": lambda: features.embedding(bags()),
        "embedding-grad": lambda: features.embedding_grad(bags()),
        "cross": lambda: features.cross(grown(65536)),
        "listdiff": lambda: features.list_diff(grown(2**22)),
        "set-intersection": lambda: features.intersection(grown(65536)),
        "ragged-to-tensor": lambda: features.ragged_to_tensor(bags()),
    }


def from_files(paths: list[Path]) -> dict[str, Callable[[], Workload]]:
    def load(path: Path, width: int) -> Workload:
        return csr.product(inputs.as_float32_csr(scipy.io.mmread(path).real), width)

    return {
        f"{path.stem}-{width}": functools.partial(load, path, width)
        for path in paths
        for width in (1, 16, 64)
    }
