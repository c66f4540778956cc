"""The rows of the benchmark."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import scipy.io
from scipy.sparse import csr_array

from inputs import Inputs, as_float32_csr, rmat, seeded, stencil
from workloads import coo, csr, exported, features, gcn, imported, training
from workloads.workload import Workload

# A smaller matrix would time only the call from Python.
FEWEST_ENTRIES = 10_000


class Row(NamedTuple):
    name: str
    make: Callable[[Inputs], Workload]


def cube(inputs: Inputs) -> csr_array:
    return stencil(seeded(), inputs.grown(100, power=1 / 3))


def small_rmat(inputs: Inputs) -> csr_array:
    """The work of squaring it grows as its rows to the power 3/2."""
    return rmat(seeded(), inputs.grown(2**14, power=2 / 3))


OPERATORS = (
    Row("spmm-16", lambda x: csr.product(x.rmat, 16)),
    Row("spmm-64", lambda x: csr.product(x.rmat, 64)),
    Row("spmm-256", lambda x: csr.product(x.rmat, 256)),
    Row("spmv-rmat", lambda x: csr.product(x.rmat, 1)),
    Row("spmv-stencil", lambda x: csr.product(cube(x), 1)),
    Row("coo-matmul-64", lambda x: coo.product(x.rmat, 64)),
    Row("spgemm", lambda x: csr.square(small_rmat(x))),
    Row("transpose", lambda x: csr.transpose(x.rmat)),
    Row("csr-add", lambda x: csr.add(x.rmat, x.other_rmat)),
    Row("coo-add", lambda x: coo.add(x.rmat, x.other_rmat)),
    Row("reorder", lambda x: coo.reorder(x.rmat)),
    Row("softmax", lambda x: coo.softmax(x.rmat)),
    Row("fill-empty-rows", lambda x: coo.fill_empty_rows(x.rmat)),
    Row("embedding", lambda x: features.embedding(x.bags)),
    Row("embedding-grad", lambda x: features.embedding_grad(x.bags)),
    Row("cross", lambda x: features.cross(x.grown(65536))),
    Row("listdiff", lambda x: features.list_diff(x.grown(2**22))),
    Row("set-intersection", lambda x: features.intersection(x.grown(65536))),
    Row("ragged-to-tensor", lambda x: features.ragged_to_tensor(x.bags)),
)
REQUEST = Row("request", lambda x: imported.request(x.grown(2**20)))
CONSTANT = (
    Row("spmv-rmat-constant", lambda x: csr.product(x.rmat, 1, constant=True)),
    Row("spmv-stencil-constant", lambda x: csr.product(cube(x), 1, constant=True)),
)
GCN = Row("gcn", lambda x: gcn.inference(x.rmat))
TRAINING = (
    Row("gcn-epoch", training.gcn_epoch),
    Row("word2vec-step", training.word2vec_step),
)


def of_tables(name: str, make: Callable[[int, int], Workload], *batches: int) -> list[Row]:
    def row(batch: int) -> Row:
        return Row(f"{name}-{batch}", lambda x: make(x.grown(100_000), batch))

    return list(map(row, batches))


def of_edges(kind: str) -> Row:
    return Row(
        f"pyg-{kind}", lambda x: exported.graph_network(kind, rmat(seeded(), x.grown(2**16)))
    )


CLICKS = (
    *of_tables("deepfm", partial(exported.clicks, "DeepFm"), 1, 64, 1024),
    *of_tables("dcn", partial(exported.clicks, "Dcn"), 1, 64, 1024),
    *of_tables("dlrm", partial(exported.clicks, "Dlrm"), 1, 64, 1024),
)
RETRIEVAL = (
    Row("retrieval-1", lambda x: exported.retrieval(x.grown(10**6), 1)),
    Row("retrieval-64", lambda x: exported.retrieval(x.grown(10**6), 64)),
)
COLUMNS = Row("columns-64", lambda x: imported.columns(x.grown(300), 64))
GRAPH_NETWORKS = tuple(map(of_edges, ("gcn", "sage", "gat")))
QUANTIZED = (
    Row("bags-int8", lambda x: features.quantized_embedding(x.bags, 8)),
    Row("bags-int4", lambda x: features.quantized_embedding(x.bags, 4)),
)
MODELS = (
    *CLICKS,
    *of_tables("dlrm-bags", exported.clicks_of_bags, 256),
    *of_tables("attention", exported.sequences, 64, 1024),
    *of_tables("ranking", exported.ranking, 500),
    *RETRIEVAL,
    COLUMNS,
    Row("wide-and-deep-1", lambda _: imported.wide_and_deep(1)),
    Row("wide-and-deep-1024", lambda _: imported.wide_and_deep(1024)),
    *GRAPH_NETWORKS,
    *QUANTIZED,
)

# Each has a geometric mean of its own.
GROUPS = {"Whole models": MODELS, "DeepFM, DCN and DLRM": CLICKS, "Operators": OPERATORS}
ALL = (*MODELS, *OPERATORS, REQUEST, *CONSTANT, GCN, *TRAINING)
GROWING = (*RETRIEVAL, *GRAPH_NETWORKS, *QUANTIZED, *OPERATORS, *CONSTANT, GCN)


def from_folder(folder: Path) -> list[Row]:
    """Products of each sparse matrix of real numbers in the folder that is not tiny."""

    def row(path: Path, width: int, constant: bool) -> Row:
        name = f"{path.stem}-{width}{'-constant' if constant else ''}"
        return Row(
            name, lambda _: csr.product(as_float32_csr(scipy.io.mmread(path)), width, constant)
        )

    def is_wanted(path: Path) -> bool:
        _, _, entries, layout, field, _ = scipy.io.mminfo(path)
        return bool(layout == "coordinate" and field != "complex" and entries >= FEWEST_ENTRIES)

    return [
        row(path, width, constant)
        for path in filter(is_wanted, sorted(folder.glob("*.mtx")))
        for width, constant in ((1, False), (1, True), (16, False), (64, False))
    ]
