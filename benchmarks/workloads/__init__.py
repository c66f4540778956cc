"""The rows of the benchmark."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import scipy.io
from scipy.sparse import csr_array

from inputs import Inputs, as_float32_csr, rmat, seeded, stencil
from workloads import coo, csr, features, gcn, imported, training
from workloads.workload import Workload

# A smaller matrix would time only the call from Python.
FEWEST_ENTRIES = 10_000


class Row(NamedTuple):
    name: str
    # The ratio to aim for.
    reach: float
    make: Callable[[Inputs], Workload]


def cube(inputs: Inputs) -> csr_array:
    return stencil(seeded(), inputs.grown(100, power=1 / 3))


def small_rmat(inputs: Inputs) -> csr_array:
    """The work of squaring it grows as its rows to the power 3/2."""
    return rmat(seeded(), inputs.grown(2**14, power=2 / 3))


OPERATORS = (
    Row("spmm-16", 2, lambda x: csr.product(x.rmat, 16)),
    Row("spmm-64", 3, lambda x: csr.product(x.rmat, 64)),
    Row("spmm-256", 3, lambda x: csr.product(x.rmat, 256)),
    Row("spmv-rmat", 1, lambda x: csr.product(x.rmat, 1)),
    Row("spmv-stencil", 1, lambda x: csr.product(cube(x), 1)),
    Row("coo-matmul-64", 7, lambda x: coo.product(x.rmat, 64)),
    Row("spgemm", 2.5, lambda x: csr.square(small_rmat(x))),
    Row("transpose", 2, lambda x: csr.transpose(x.rmat)),
    Row("csr-add", 1.5, lambda x: csr.add(x.rmat, x.other_rmat)),
    Row("coo-add", 8, lambda x: coo.add(x.rmat, x.other_rmat)),
    Row("reorder", 10, lambda x: coo.reorder(x.rmat)),
    Row("softmax", 6, lambda x: coo.softmax(x.rmat)),
    Row("fill-empty-rows", 4, lambda x: coo.fill_empty_rows(x.rmat)),
    Row("embedding", 1.3, lambda x: features.embedding(x.bags)),
    Row("embedding-grad", 6, lambda x: features.embedding_grad(x.bags)),
    Row("cross", 6, lambda x: features.cross(x.grown(65536))),
    Row("listdiff", 10, lambda x: features.list_diff(x.grown(2**22))),
    Row("set-intersection", 3, lambda x: features.intersection(x.grown(65536))),
    Row("ragged-to-tensor", 3, lambda x: features.ragged_to_tensor(x.bags)),
)
REQUEST = Row("request", 25, lambda x: imported.request(x.grown(2**20)))
CONSTANT = (
    Row("spmv-rmat-constant", 1.3, lambda x: csr.product(x.rmat, 1, constant=True)),
    Row("spmv-stencil-constant", 1.3, lambda x: csr.product(cube(x), 1, constant=True)),
)
WIDE_AND_DEEP = (
    Row("wide-and-deep-1", 10, lambda _: imported.wide_and_deep(1)),
    Row("wide-and-deep-1024", 3, lambda _: imported.wide_and_deep(1024)),
)
GCN = Row("gcn", 2, lambda x: gcn.inference(x.rmat))
TRAINING = (
    Row("gcn-epoch", 2, training.gcn_epoch),
    Row("word2vec-step", 2, training.word2vec_step),
)

# The rows of the geometric mean.
HEADLINE = (*OPERATORS, REQUEST)
ALL = (*HEADLINE, *CONSTANT, *WIDE_AND_DEEP, GCN, *TRAINING)
GROWING = (*OPERATORS, *CONSTANT, GCN)


def from_folder(folder: Path) -> list[Row]:
    """Products of each sparse matrix of real numbers in the folder that is not tiny."""

    def row(path: Path, width: int, constant: bool) -> Row:
        name = f"{path.stem}-{width}{'-constant' if constant else ''}"
        return Row(
            name, 1, lambda _: csr.product(as_float32_csr(scipy.io.mmread(path)), width, constant)
        )

    def is_wanted(path: Path) -> bool:
        _, _, entries, layout, field, _ = scipy.io.mminfo(path)
        return bool(layout == "coordinate" and field != "complex" and entries >= FEWEST_ENTRIES)

    return [
        row(path, width, constant)
        for path in filter(is_wanted, sorted(folder.glob("*.mtx")))
        for width, constant in ((1, False), (1, True), (16, False), (64, False))
    ]
