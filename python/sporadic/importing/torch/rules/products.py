"""Products of matrices, and what else a sparse tensor may take part in."""

from collections.abc import Sequence

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import detached, take
from sporadic.importing.nodes import Size, Tensor, Unsupported

from ..values import Opaque, Operand, cast, sparse
from .ordering import runs_of
from .scalars import ignore_metadata
from .scatters import reduce_rows
from .table import RULES, SPARSE_RULES, rule


def _product(g: Draft, x: Tensor, y: Tensor, transposed: bool = False) -> Tensor:
    """As `x @ y`, or `x @ y.T`."""
    if y.made_by(Opaque.SPARSE) or (x.made_by(Opaque.SPARSE) and y.known_rank() > 2):
        raise Unsupported("only a sparse matrix times a dense one is supported")
    if y.rank == 1:
        return g.Squeeze(_product(g, x, g.ExpandDims(y, axis=1)), axis=[-1])
    if matrix := x.made_by(Opaque.SPARSE):
        return g.SparseTensorDenseMatmul(*matrix, y, adjoint_dt=transposed)
    if x.rank == 1:
        return g.Squeeze(_product(g, g.ExpandDims(x, axis=0), y, transposed), axis=[-2])
    if y.made_by("Transpose") and y.node.attrs["perm"] == [1, 0]:  # A table is not copied.
        y, transposed = y.made_by("Transpose")[0], not transposed
    return g.MatMul(x, y, transpose_b=transposed)


def _linear(g: Draft, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product = _product(g, x, weight, transposed=True)
    return g.Add(product, bias) if bias else product


def _add_product(
    g: Draft, base: Tensor, x: Tensor, y: Tensor, *, beta: Operand, alpha: Operand
) -> Tensor:
    """With a `beta` of 0, not even a NaN of `base` shows."""

    def times(t: Tensor, factor: Operand) -> Tensor:
        return t if factor == 1 else g.Mul(t, cast(g, factor, t.dtype))

    product = times(_product(g, x, y), alpha)
    return product if beta == 0 else g.Add(product, times(base, beta))


for _table in (RULES, SPARSE_RULES):
    rule("matmul mm.default bmm.default mv _sparse_mm.default", _table)(_product)
    rule("linear", _table)(_linear)
    rule("addmm.default addmv baddbmm.default _sparse_addmm", _table)(_add_product)


@rule("_sparse_coo_tensor_with_dims_and_tensors")
def _make_sparse(
    g: Draft,
    _rank: int,
    dense_rank: int,
    dims: Sequence[Size],
    indices: Tensor,
    values: Tensor,
    *,
    layout: object,
    is_coalesced: bool | None,
) -> Tensor:
    if dense_rank:
        raise Unsupported("entries that are not scalars are not supported")
    return sparse(g, [g.Transpose(indices, perm=[1, 0]), values, g.vector(dims)])


@rule("to_dense _to_dense", SPARSE_RULES)
def _to_dense(
    g: Draft, x: Tensor, *_: object, masked_grad: bool | None = None, dtype: str
) -> Tensor:
    indices, values, shape = x.made_by(Opaque.SPARSE)
    zeros = g.BroadcastTo(g.zero(dtype), shape)
    return g.ScatterNd(zeros, indices, cast(g, values, dtype), reduce="sum")


@rule("_coalesce coalesce", SPARSE_RULES)
def _coalesce(g: Draft, x: Tensor) -> Tensor:
    """The sort is put off, since only a cast can tell repeated entries from their sum."""
    return sparse(g, x.made_by(Opaque.SPARSE), owes_sum=True)


@rule("_to_copy alias clone lift_fresh_copy", SPARSE_RULES)
def _copy(g: Draft, x: Tensor, *, dtype: str, layout: object = None) -> Tensor:
    indices, values, shape = x.made_by(Opaque.SPARSE)
    converted = cast(g, values, dtype)
    if not x.node.attrs["owes_sum"] or dtype == x.dtype or (x.is_float and converted.is_float):
        return sparse(g, [indices, converted, shape], **x.node.attrs)
    indices, values = g.apply("SparseReorder", indices, values, shape)
    indices, runs, _ = runs_of(g, indices, True, True, 0)
    sums = reduce_rows(g, g.BroadcastTo(g.zero(x.dtype), [g.dim(indices, 0)]), runs, values, "sum")
    return sparse(g, [indices, cast(g, sums, dtype), shape])


@rule("detach", SPARSE_RULES)
def _detach(g: Draft, x: Tensor) -> Tensor:
    indices, values, shape = x.made_by(Opaque.SPARSE)
    return sparse(g, [indices, detached(g, values), shape], **x.node.attrs)


@rule("permute", SPARSE_RULES)
def _permute(g: Draft, x: Tensor, axes: Sequence[int]) -> Tensor:
    indices, values, shape = x.made_by(Opaque.SPARSE)
    order = [axis % len(axes) for axis in axes]
    return sparse(g, [take(g, indices, order, 1), values, take(g, shape, order)], **x.node.attrs)


rule("_assert_tensor_metadata", SPARSE_RULES)(ignore_metadata)
