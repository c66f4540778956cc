"""Matrix products, and einsum."""

import math
import re

import numpy as np

from sporadic.importing.checks import are_equal, require_equal, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import head, moved
from sporadic.importing.nodes import INDEX_DTYPES, Tensor, Unsupported

from .table import rule

_BYTES = {"int8", "uint8"}


def _multiplied(
    g: Draft, x: Tensor, y: Tensor, flip_x: bool = False, flip_y: bool = False
) -> Tensor:
    """Floats are faster than integers, and hold the sums of a quantised model exactly."""
    a, b = (_before_widening(g, t) if "int" in t.dtype else t for t in (x, y))
    if not {a.dtype, b.dtype} <= _BYTES:
        return g.MatMul(x, y, transpose_a=flip_x, transpose_b=flip_y)
    terms = y.shape[-1 if flip_y else -2] if y.shape else None
    largest = math.prod(128 if factor.dtype == "int8" else 255 for factor in (a, b))
    exact = "float32" if terms is not None and terms * largest <= 2**24 else "float64"
    product = _multiplied(g, g.Cast(a, dtype=exact), g.Cast(b, dtype=exact), flip_x, flip_y)
    return g.Cast(g.Cast(product, dtype="int64"), dtype=x.dtype)


def _before_widening(g: Draft, x: Tensor) -> Tensor:
    """The same numbers as bytes, if they are known to fit."""
    source = x
    while source.node.op in ("Reshape", "Transpose"):
        source = next(source.node.operands())
    if source.value is not None and np.all((source.value >= -128) & (source.value < 128)):
        return g.Cast(x, dtype="int8")
    if (narrow := source.made_by("Cast")) and narrow[0].dtype in _BYTES and x.dtype in INDEX_DTYPES:
        return g.Cast(x, dtype=narrow[0].dtype)
    return x


@rule("MatMul", ignores="grad_a grad_b")
def _product(g: Draft, a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    for x in (a, b):
        require_rank(g, x, "each factor", 2)
    return _multiplied(g, a, b, transpose_a, transpose_b)


@rule("BatchMatMulV2", ignores="grad_x grad_y")
def _products(g: Draft, x: Tensor, y: Tensor, *, adj_x: bool, adj_y: bool) -> Tensor:
    """It takes no complex numbers, so an adjoint is a transpose."""
    return _multiplied(g, x, y, adj_x, adj_y)


@rule("BatchMatMulV3", ignores="grad_x grad_y")
def _widened_products(
    g: Draft, x: Tensor, y: Tensor, *, Tout: str, adj_x: bool, adj_y: bool
) -> Tensor:
    return _multiplied(g, g.Cast(x, dtype=Tout), g.Cast(y, dtype=Tout), adj_x, adj_y)


@rule("BatchMatMul", ignores="grad_x grad_y")
def _paired_products(g: Draft, x: Tensor, y: Tensor, *, adj_x: bool, adj_y: bool) -> Tensor:
    batches = (head(g, g.shape(factor), -2) for factor in (x, y))
    g.require(are_equal(g, *batches), "the factors must have the same batch dims")
    return _products(g, x, y, adj_x=adj_x, adj_y=adj_y)


@rule("SparseMatMul", ignores="a_is_sparse b_is_sparse")
def _hinted_product(
    g: Draft, a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool
) -> Tensor:
    """Both operands are dense, in spite of the name."""
    a, b = (g.Cast(x, dtype="float32") for x in (a, b))
    return _product(g, a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@rule("Einsum")
def _einsum(g: Draft, operands: list[Tensor], *, equation: str) -> Tensor:
    """One or two operands. Two become a batched matrix product."""
    *terms, result = _spelled_out(equation, operands)
    if len(set(result)) < len(result):
        raise Unsupported(f"{equation} repeats a label in its result")
    for i, term in enumerate(terms):
        operands[i], terms[i] = _without_repeats(g, operands[i], term)
    if len(operands) == 1:
        return _arranged(g, operands[0], terms[0], result)

    left, right = terms
    for label in filter(str.isalpha, left):  # Only the dims of an ellipsis are broadcast.
        if label in right:
            first, second = (
                g.dim(x, term.index(label)) for x, term in zip(operands, terms, strict=True)
            )
            require_equal(g, first, second, f"the two dims with the label {label} must be equal")
    batch = [label for label in result if label in left and label in right]
    inner = [label for label in left if label in right and label not in result]
    rows, columns = ([k for k in result if k in term and k not in batch] for term in terms)
    x = _arranged(g, operands[0], left, [*batch, *rows, *inner])
    y = _arranged(g, operands[1], right, [*batch, *inner, *columns])
    product = _multiplied(
        g, _as_matrices(g, x, len(batch), len(rows)), _as_matrices(g, y, len(batch), len(inner))
    )
    dims = [
        *g.dims(product)[: len(batch)],
        *g.dims(x)[len(batch) : len(batch) + len(rows)],
        *g.dims(y)[len(batch) + len(inner) :],
    ]
    return _arranged(g, g.Reshape(product, dims), [*batch, *rows, *columns], result)


def _spelled_out(equation: str, operands: list[Tensor]) -> list[list[str]]:
    """The labels of each term. The dims of an ellipsis are numbered from its end."""
    terms = [term.replace("...", ".") for term in re.split(",|->", equation)]
    widths = [
        x.known_rank() - len(term.replace(".", ""))
        for x, term in zip(operands, terms, strict=False)
    ]
    return [
        [
            label
            for letter in term
            for label in (map(str, range(-width, 0)) if letter == "." else letter)
        ]
        for term, width in zip(terms, [*widths, max(widths)], strict=True)
    ]


def _without_repeats(g: Draft, x: Tensor, labels: list[str]) -> tuple[Tensor, list[str]]:
    """A label that comes twice takes the diagonal of its two dims."""
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            size = g.dim(x, first)
            require_equal(
                g, size, g.dim(x, second), f"the dims with the label {label} must be equal"
            )
            squares = moved(g, moved(g, x, first, 0), second, 1)
            others = [other for axis, other in enumerate(labels) if axis not in (first, second)]
            diagonal = g.Gather(squares, g.count_to(size), axis=1, batch_dims=1)
            return _without_repeats(g, diagonal, [label, *others])
    return x, labels


def _arranged(g: Draft, x: Tensor, labels: list[str], wanted: list[str]) -> Tensor:
    """With the wanted labels in their order, and summed over the others."""
    if summed := [axis for axis, label in enumerate(labels) if label not in wanted]:
        x = g.ReduceSum(x, axis=summed)
    kept = [label for label in labels if label in wanted]
    return g.Transpose(x, perm=[kept.index(label) for label in wanted])


def _as_matrices(g: Draft, x: Tensor, batch_rank: int, row_rank: int) -> Tensor:
    dims = g.dims(x)
    rows, columns = dims[batch_rank : batch_rank + row_rank], dims[batch_rank + row_rank :]
    return g.Reshape(x, [*dims[:batch_rank], g.product(rows), g.product(columns)])
