"""PyTorch, without autograd but in the rows that need it."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from inputs import Array, Bags, Coo, Exported, GcnTraining, Layer, Word2vecTraining
from peers.form import Form, csr_parts, in_turn


def as_csr(matrix: csr_array) -> Any:
    parts = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    return torch.sparse_csr_tensor(*parts, size=matrix.shape, check_invariants=False)


def as_coo(matrix: Coo) -> Any:
    parts = torch.from_numpy(matrix.indices.T.copy()), torch.from_numpy(matrix.values)
    return torch.sparse_coo_tensor(*parts, size=matrix.shape.tolist(), check_invariants=False)


def from_csr(matrix: Any) -> list[Array]:
    parts = matrix.values(), matrix.col_indices(), matrix.crow_indices()
    return csr_parts(csr_array(tuple(part.numpy() for part in parts), tuple(matrix.shape)))


def from_coo(matrix: Any) -> list[Any]:
    matrix = matrix.coalesce()
    return [matrix.indices().T, matrix.values()]


def start(threads: int) -> None:
    warnings.filterwarnings("ignore", "Sparse (CS[RC] tensor support|invariant checks)")
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)


def csr_product(matrix: csr_array, x: Array, constant: bool) -> Iterator[Form]:
    a, b = as_csr(matrix), torch.from_numpy(x[:, 0] if x.shape[1] == 1 else x)
    y = a @ b
    into = torch.addmv if x.shape[1] == 1 else torch.addmm
    yield Form(lambda: into(y, a, b, beta=0, out=y))
    if x.shape[1] > 1:
        # Naming the reduction takes PyTorch's own kernel instead of MKL's.
        yield Form(lambda: torch.sparse.mm(a, b, "sum"), note="reduce")


def coo_product(matrix: Coo, x: Array) -> Iterator[Form]:
    a, b = as_coo(matrix).coalesce(), torch.from_numpy(x)
    yield Form(lambda: a @ b)


def square(matrix: csr_array) -> Iterator[Form]:
    a = as_csr(matrix)
    yield Form(lambda: a @ a, from_csr)


def transpose(matrix: csr_array) -> Iterator[Form]:
    a = as_csr(matrix)
    yield Form(lambda: a.t().to_sparse_csr(), from_csr)


def csr_add(first: csr_array, second: csr_array) -> Iterator[Form]:
    a, b = as_csr(first), as_csr(second)
    yield Form(lambda: a + b, from_csr)


def coo_add(first: Coo, second: Coo) -> Iterator[Form]:
    a, b = as_coo(first).coalesce(), as_coo(second).coalesce()
    yield Form(lambda: a + b, from_coo)


def reorder(matrix: Coo) -> Iterator[Form]:
    yield Form(as_coo(matrix).coalesce, from_coo)


def softmax(matrix: Coo) -> Iterator[Form]:
    a = as_coo(matrix).coalesce()
    yield Form(lambda: torch.sparse.softmax(a, 1), lambda y: from_coo(y)[1:])


def embedding(table: Array, bags: Bags) -> Iterator[Form]:
    operands = map(torch.from_numpy, (bags.ids, table, bags.splits))
    pool = functools.partial(torch.nn.functional.embedding_bag, *operands, include_last_offset=True)
    lengths = torch.from_numpy(np.diff(bags.splits).astype(np.float32)[:, None])
    yield Form(lambda: pool(mode="mean"))
    # Only the sum takes PyTorch's fastest path.
    yield Form(lambda: pool(mode="sum").div_(lengths), note="sum, then divide")


def embedding_grad(grad: Array, bags: Bags) -> Iterator[Form]:
    table = torch.zeros(bags.vocabulary, grad.shape[1], requires_grad=True)
    ids, splits, slope = map(torch.from_numpy, (bags.ids, bags.splits, grad))
    with torch.enable_grad():
        pooled = torch.nn.functional.embedding_bag(ids, table, splits, include_last_offset=True)
    yield Form(lambda: torch.autograd.grad(pooled, table, slope, retain_graph=True)[0])


def quantized_embedding(table: Array, bags: Bags, bits: int) -> Iterator[Form]:
    """FBGEMM's kernels, on its own rounding of the table."""
    kernels, name = torch.ops.quantized, f"embedding_bag_{'byte' if bits == 8 else '4bit'}"
    packed = getattr(kernels, f"{name}_prepack")(torch.from_numpy(table))
    operands = packed, torch.from_numpy(bags.ids), torch.from_numpy(bags.splits)
    pool = getattr(kernels, f"{name}_rowwise_offsets")
    lengths = torch.from_numpy(np.diff(bags.splits).astype(np.float32)[:, None])
    yield Form(lambda: pool(*operands, include_last_offset=True).div_(lengths))


def first_output(result: Any) -> list[Any]:
    return [result[0] if isinstance(result, tuple) else result]


def model(given: Exported) -> Iterator[Form]:
    requests = [list(map(torch.from_numpy, request)) for request in given.requests]
    yield Form(in_turn(given.module, requests), first_output)


retrieval = model


def graph_network(given: Exported) -> Iterator[Form]:
    """PyTorch Geometric, which may also have the edges ready as a matrix."""

    def adjacency(nodes: int, edges: Array) -> Any:
        ones = np.ones(edges.shape[1], np.float32)
        return as_csr(csr_array((ones, edges[::-1]), (nodes, nodes)))

    yield from model(given)
    requests = [(torch.from_numpy(x), adjacency(len(x), edges)) for x, edges in given.requests]
    yield Form(in_turn(given.module, requests), note="ready CSR")


def gcn(matrix: csr_array, features: Array, first: Layer, second: Layer) -> Iterator[Form]:
    a = as_csr(matrix)
    x, w1, b1, w2, b2 = map(torch.from_numpy, (features, *first, *second))

    def infer(*reduce: str) -> Any:
        hidden = torch.sparse.mm(a, x @ w1, *reduce).add_(b1).relu_()
        return torch.sparse.mm(a, hidden @ w2, *reduce).add_(b2)

    yield Form(infer)
    yield Form(lambda: infer("sum"), note="reduce")


def descend(optimizer: Any, loss_of: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a function that takes a step, and gives the loss before it."""

    def step(*batch: Any) -> Any:
        optimizer.zero_grad()
        with torch.enable_grad():
            loss = loss_of(*batch)
            loss.backward()
        optimizer.step()
        return loss.detach()

    return step


class ProductWithTranspose(torch.autograd.Function):  # type: ignore[misc]
    """PyTorch's own backward pass transposes the sparse operand anew each time."""

    @staticmethod
    def forward(context: Any, matrix: Any, transpose: Any, x: Any) -> Any:
        context.transpose = transpose
        return matrix @ x

    @staticmethod
    def backward(context: Any, grad: Any) -> Any:
        return None, None, context.transpose @ grad


class Factor:
    """A sparse matrix whose values may change, and one way to multiply by it."""

    WAYS = ("CSR", "CSR, reduce", "CSR, transposes kept", "COO")

    def __init__(self, matrix: csr_array, way: str) -> None:
        self.way, self.rows, self.coo = way, as_csr(matrix), as_csr(matrix).to_sparse_coo()
        positions = csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)
        self.columns = as_csr(positions.T.tocsr())
        self.operands = self.with_values(self.rows.values())

    def with_values(self, values: Any) -> list[Any]:
        def like(a: Any, values: Any) -> Any:
            return torch.sparse_csr_tensor(a.crow_indices(), a.col_indices(), values, a.shape)

        if self.way == "COO":
            indices, shape = self.coo.indices(), self.coo.shape
            return [torch.sparse_coo_tensor(indices, values, shape, is_coalesced=True)]
        if self.way == "CSR, transposes kept":
            moved = values.index_select(0, self.columns.values())
            return [like(self.rows, values), like(self.columns, moved)]
        return [like(self.rows, values)]

    def times(self, x: Any, values: Any = None) -> Any:
        operands = self.operands if values is None else self.with_values(values)
        if self.way == "CSR, transposes kept":
            return ProductWithTranspose.apply(*operands, x)
        return torch.sparse.mm(*operands, x, *["sum"] * (self.way == "CSR, reduce"))


def gcn_epoch(start: GcnTraining) -> Iterator[Form]:
    nodes, labels = torch.tensor(start.nodes), torch.tensor(start.labels)
    dropout = torch.nn.functional.dropout

    def trainer(way: str, rate: float) -> Callable[[], Any]:
        a, x = Factor(start.adjacency, way), Factor(start.features, way)
        w1, w2 = (torch.tensor(w, requires_grad=True) for w in start.weights)

        def loss() -> Any:
            hidden = a.times(x.times(w1, dropout(x.rows.values(), rate))).relu()
            logits = a.times(dropout(hidden, rate) @ w2).index_select(0, nodes)
            decay = (w1 * w1).sum() * (start.weight_decay / 2)
            return torch.nn.functional.cross_entropy(logits, labels) + decay

        return descend(torch.optim.Adam([w1, w2], start.learning_rate, fused=True), loss)

    def losses(way: str, _timed: Any) -> list[Any]:
        step = trainer(way, 0)
        return [torch.stack([step() for _ in range(start.compared)])]

    for way in Factor.WAYS:
        yield Form(trainer(way, start.dropout), functools.partial(losses, way), way)


def word2vec_step(start: Word2vecTraining) -> Iterator[Form]:
    batches = [tuple(map(torch.tensor, batch)) for batch in start.batches]
    noise, upcoming = torch.tensor(start.noise), itertools.cycle(batches)
    truth = torch.eye(1, batches[0][1].shape[1])
    embed = functools.partial(torch.nn.functional.embedding, sparse=True)

    def trainer() -> Callable[..., Any]:
        vectors, contexts = tables = [torch.tensor(x, requires_grad=True) for x in start.tables]

        def loss(words: Any, candidates: Any) -> Any:
            logits = (embed(words, vectors) * embed(candidates, contexts)).sum(2)
            labels = truth.expand_as(logits)
            return torch.nn.functional.binary_cross_entropy_with_logits(logits, labels)

        return descend(torch.optim.Adagrad(tables, start.learning_rate, eps=start.epsilon), loss)

    def draw_batch() -> tuple[Any, Any]:
        words, candidates = next(upcoming)
        points = torch.rand(len(words), candidates.shape[1] - 1, dtype=noise.dtype)
        return words, torch.cat([candidates[:, :1], torch.searchsorted(noise, points)], 1)

    def losses(_timed: Any) -> list[Any]:
        step = trainer()
        return [torch.stack([step(*batch) for batch in batches[: start.compared]])]

    timed = trainer()
    yield Form(lambda: timed(*draw_batch()), losses)
