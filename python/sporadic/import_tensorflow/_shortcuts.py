"""Exact replacements for the detours that TensorFlow's Python code leaves in a graph.

Each function is offered the inputs and attributes of a node about to be added, and gives its
outputs, or None if it knows no shorter way.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._nodes import INDEX_DTYPES, Tensor

if TYPE_CHECKING:
    from ._draft import Draft

_LONGEST_SHAPE = 16


def _elements(g: Draft, vector: Tensor) -> list[Tensor] | None:
    """The scalars of a short integer vector, such as a shape, each traced to where it came from."""
    length = vector.size
    if vector.dtype not in INDEX_DTYPES or vector.rank != 1 or length is None:
        return None
    if length > _LONGEST_SHAPE:
        return None
    if vector.value is not None:
        return [g.constant(element, vector.dtype) for element in vector.value]
    if stacked := vector.made_by("Stack"):
        return list(stacked[0])
    if (cast := vector.made_by("Cast")) and (before := _elements(g, cast[0])) is not None:
        return [g.Cast(element, dtype=vector.dtype) for element in before]
    measured = vector.made_by("TensorShape")
    dims = (measured and measured[0].shape) or [None] * length
    return [
        g.add("Gather", vector, g.constant(i), axis=0, batch_dims=0)[0]
        if dim is None
        else g.constant(dim, vector.dtype)
        for i, dim in enumerate(dims)
    ]


def _shape(g: Draft, x: Tensor, *, out_type: str) -> Tensor | None:
    if x.size is not None:
        return g.constant(x.shape, out_type)
    # The node may have been made when less was known of x.
    return g.add("TensorShape", x, out_type=out_type)[0].refined(x.shape and (len(x.shape),))


def _pick(op: str, g: Draft, x: Tensor, *where: Tensor, **attrs: Any) -> Tensor | None:
    """Fixed positions of a shape. The operator itself tells which, from a vector of positions."""
    if x.value is not None or any(tensor.value is None for tensor in where):
        return None
    if (elements := _elements(g, x)) is None:
        return None
    positions = g.add(op, g.constant(range(len(elements))), *where, **attrs)[0].value
    if positions is None or positions.ndim > 1:
        return None
    picked = [elements[int(position)] for position in positions.flat]
    if positions.ndim == 0:
        return picked[0]
    if sum(element.value is None for element in picked) > 1:
        return None
    return g.Stack(picked, axis=0) if picked else g.constant([], x.dtype)


def _stack(g: Draft, scalars: tuple[Tensor, ...], *, axis: int) -> Tensor | None:
    """A vector that was taken apart and is put together again."""
    for scalar in scalars:
        if (picked := scalar.made_by("Gather")) and _elements(g, picked[0]) == list(scalars):
            whole: Tensor = picked[0]
            return whole
    return None


def _concat(g: Draft, parts: tuple[Tensor, ...], *, axis: int) -> Tensor | None:
    if len(parts) == 1:
        return parts[0]
    scalars = []
    for part in parts:
        if (part.value is None and not part.made_by("Stack")) or (
            elements := _elements(g, part)
        ) is None:
            return None
        scalars += elements
    return g.Stack(scalars, axis=0) if scalars else None


def _product(
    g: Draft, x: Tensor, *, keep_dims: bool, axis: list[int] | None = None
) -> Tensor | None:
    if x.size != 1 or keep_dims or axis == []:
        return None
    elements = _elements(g, x)
    return elements[0] if elements else None


def _reshape(g: Draft, x: Tensor, shape: Tensor) -> Tensor | None:
    wanted = _elements(g, shape)
    if wanted is None or len(wanted) != x.rank:
        return None
    dims = g.dims(x, shape.dtype)
    if x.shape and all(x.shape[1:]) and wanted[0] == g.constant(-1, shape.dtype):
        wanted[0] = dims[0]
    return x if wanted == dims else None


def _sparse_reshape(g: Draft, indices: Tensor, shape: Tensor, new: Tensor) -> list[Tensor] | None:
    return [indices, shape] if new == shape else None


def _select(g: Draft, condition: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
    """`Select` broadcasts, so its operands need not be spread out first."""
    spread = x.made_by("BroadcastTo")
    if spread and spread[0].rank == 0 and spread[1] == g.shape(y):
        return g.Select(condition, spread[0], y)
    tiled = condition.made_by("Tile")
    if tiled and tiled[1].value is not None and tiled[0].shape and y.rank == tiled[0].rank:
        axes = zip(tiled[0].shape, tiled[1].value, y.shape or (), strict=True)
        if all(times == 1 or (dim == 1 and times == wanted) for dim, times, wanted in axes):
            return g.Select(tiled[0], x, y)
    return None


def _by_unique(
    op: str, g: Draft, rows: Tensor, idx: Tensor, *rest: Tensor, **attrs: Any
) -> Tensor | None:
    """Rows of a table that are gathered once for each distinct id, and then for each use."""
    gathered, ids = rows.made_by("Gather"), idx.made_by("Unique")
    if not gathered or not ids or any([*attrs.values(), *rows.node.attrs.values()]):
        return None
    table, distinct = gathered
    if distinct.node is not idx.node or (distinct.index, idx.index) != (0, 1):
        return None
    return g.apply(op, table, ids[0], *rest, **attrs)[0]


def _either(g: Draft, x: Tensor, y: Tensor) -> Tensor | None:
    return x if x == y or y == g.constant(False, "bool") else None


def _gather(g: Draft, *inputs: Tensor, **attrs: Any) -> Tensor | None:
    return _pick("Gather", g, *inputs, **attrs) or _by_unique("Gather", g, *inputs, **attrs)


SHORTCUTS: dict[str, Callable[..., Tensor | list[Tensor] | None]] = {
    "Cast": lambda g, x, dtype, **_: x if x.dtype == dtype else None,
    "Concat": _concat,
    "Gather": _gather,
    "LogicalOr": _either,
    "ReduceProd": _product,
    "Reshape": _reshape,
    "Select": _select,
    "Slice": functools.partial(_pick, "Slice"),
    "SparseReshape": _sparse_reshape,
    "Stack": _stack,
    "StridedSlice": functools.partial(_pick, "StridedSlice"),
    "TensorShape": _shape,
    "Transpose": lambda g, x, perm: x if x.shape and perm == list(range(len(x.shape))) else None,
    **{
        op: functools.partial(_by_unique, op)
        for op in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")
    },
}
