"""FAISS's flat index, which is exact."""

from collections.abc import Iterator

import faiss

from inputs import Exported
from peers.form import Form, in_turn
from torch_models import BEST


def start(threads: int) -> None:
    faiss.omp_set_num_threads(threads)


def retrieval(given: Exported) -> Iterator[Form]:
    items = given.module.items.numpy()
    index = faiss.IndexFlatIP(items.shape[1])
    index.add(items)
    yield Form(in_turn(lambda queries: index.search(queries, BEST)[0], given.requests))
