"""MindSpore's primitives, run eagerly, on the rows for which it has a CPU kernel that works.

In 2.7.2 SparseMatrixAdd corrupts the heap, SparseFillEmptyRows fails when it is called again, and
SparseSoftmax takes quadratic time.
"""

from collections.abc import Iterator
from typing import Any

import mindspore as ms
import numpy as np
from mindspore.ops.operations import _csr_ops, _grad_ops, array_ops, math_ops, sparse_ops
from scipy.sparse import csr_array

from inputs import Array, Bags, Coo, batch_of_one
from peers.form import Form


def eagerly(primitive: Any, *operands: object, compared: slice = slice(1)) -> Form:
    tensors = [ms.Tensor(each) if isinstance(each, np.ndarray) else each for each in operands]

    def call() -> list[Array]:
        # Kernels run in the background until a result is read, which copies nothing.
        results = primitive(*tensors)
        return [each.asnumpy() for each in (results if isinstance(results, tuple) else [results])]

    return Form(call, lambda results: results[compared])


def start(threads: int) -> None:
    ms.set_device("CPU")
    ms.device_context.cpu.op_tuning.threads_num(threads)


def csr_product(matrix: csr_array, x: Array, constant: bool) -> Iterator[Form]:
    primitive = _csr_ops.CSRMV() if x.shape[1] == 1 else _csr_ops.CSRMM()
    yield eagerly(primitive, matrix.indptr, matrix.indices, matrix.data, matrix.shape, x)


def coo_product(a: Coo, x: Array) -> Iterator[Form]:
    yield eagerly(sparse_ops.SparseTensorDenseMatmul(), *a, x)


def transpose(matrix: csr_array) -> Iterator[Form]:
    parts = batch_of_one("x", matrix).values()
    yield eagerly(sparse_ops.SparseMatrixTranspose(), *parts, compared=slice(2, 5))


def coo_add(a: Coo, b: Coo) -> Iterator[Form]:
    yield eagerly(sparse_ops.SparseAdd(), *a, *b, np.array(0, np.float32), compared=slice(2))


def reorder(x: Coo) -> Iterator[Form]:
    yield eagerly(sparse_ops.SparseReorder(), *x, compared=slice(2))


def embedding(table: Array, bags: Bags) -> Iterator[Form]:
    yield eagerly(math_ops.SparseSegmentMean(), table, bags.ids, bags.segment_ids)


def embedding_grad(grad: Array, bags: Bags) -> Iterator[Form]:
    rows = np.array(bags.vocabulary, np.int32)
    yield eagerly(_grad_ops.SparseSegmentMeanGrad(), grad, bags.ids, bags.segment_ids, rows)


def list_diff(x: Array, y: Array) -> Iterator[Form]:
    yield eagerly(array_ops.ListDiff(), x, y, compared=slice(2))


def intersection(a: Array, b: Array) -> Iterator[Form]:
    yield eagerly(sparse_ops.DenseToDenseSetOperation("intersection"), a, b, compared=slice(3))
