"""The rows of the benchmark."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import inputs
import peers

SEED = 2026


@dataclass(frozen=True)
class Workload:
    """One node of `op`, whose `arguments` refer to `feeds`."""

    op: str
    arguments: dict[str, str]
    feeds: dict[str, Any]
    make_peers: Callable[[], peers.Peers]
    # Bounds each element's terms, to which rounding errors are proportional.
    magnitude: Callable[[], inputs.Array]
    # It gathers these rows of the feed "x".
    gathered: inputs.Array


def product(matrix: scipy.sparse.csr_array, width: int) -> Workload:
    x = inputs.dense(np.random.default_rng(SEED), matrix.shape[1], width)
    op, dense_name = ("CSRMV", "dense_tensor") if width == 1 else ("CSRMM", "dense")
    parts = {part: f"a.{part}" for part in ("indptr", "indices", "values", "dense_shape")}
    return Workload(
        op=op,
        arguments=parts | {dense_name: "x"},
        feeds={"a": matrix, "x": x},
        make_peers=lambda: peers.product_peers(matrix, x),
        magnitude=lambda: abs(matrix) @ x,
        gathered=matrix.indices,
    )


def embedding(bags: inputs.Bags) -> Workload:
    segment_ids = np.repeat(np.arange(bags.lengths.size, dtype=np.int32), bags.lengths)
    feeds = {"x": bags.table, "indices": bags.ids, "segment_ids": segment_ids}
    return Workload(
        op="SparseSegmentMean",
        arguments={name: name for name in feeds},
        feeds=feeds,
        make_peers=lambda: peers.embedding_peers(bags),
        magnitude=lambda: np.ones(1),
        gathered=bags.ids,
    )


def generated(scale: int) -> dict[str, Callable[[], Workload]]:
    """At scale 18 these have their standard sizes; each step doubles or halves them."""
    growth = 2.0 ** (scale - 18)

    def rng() -> np.random.Generator:
        return np.random.default_rng(SEED)

    rmat = functools.cache(lambda: inputs.rmat(rng(), scale))
    return {
        "spmm-16": lambda: product(rmat(), 16),
        "spmm-64": lambda: product(rmat(), 64),
        "spmm-256": lambda: product(rmat(), 256),
        "spmv-rmat": lambda: product(rmat(), 1),
        "spmv-stencil": lambda: product(inputs.stencil(rng(), round(100 * growth ** (1 / 3))), 1),
        "embedding": lambda: embedding(
            inputs.bags(rng(), round(16384 * growth), round(2**20 * growth))
        ),
    }


def from_files(paths: list[Path]) -> dict[str, Callable[[], Workload]]:
    def load(path: Path, width: int) -> Workload:
        return product(inputs.as_float32_csr(scipy.io.mmread(path).real), width)

    return {
        f"{path.stem}-{width}": functools.partial(load, path, width)
        for path in paths
        for width in (1, 16, 64)
    }
