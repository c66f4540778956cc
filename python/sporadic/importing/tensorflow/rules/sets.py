"""Operations on the sets along a last dim."""

from collections.abc import Sequence

from sporadic.importing.checks import are_equal
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import filled, head, take
from sporadic.importing.nodes import Tensor, Unsupported

from .table import rule, same

same("DenseToDenseSetOperation DenseToSparseSetOperation", takes="set_operation validate_indices")


def _distinct(g: Draft, x: Sequence[Tensor], validates: bool = False) -> list[Tensor]:
    """The members of each set, ascending: its union with an empty one, which takes no memory."""
    _, values, shape = x
    no_width = g.Concat([head(g, shape, -1), g.constant([0])], axis=0)
    empty = g.BroadcastTo(g.zero(values.dtype), no_width)
    attrs = {"set_operation": "union", "validate_indices": validates}
    return g.apply("DenseToSparseSetOperation", empty, *x, **attrs)


def _set_numbers(g: Draft, x: Sequence[Tensor]) -> Tensor:
    """Of each entry, in row-major order."""
    indices, _, shape = x
    matrix = [g.ReduceProd(head(g, shape, -1)), take(g, shape, g.Sub(g.size(shape), 1))]
    return take(g, g.SparseReshape(indices, shape, matrix), 0, axis=1)


@rule("SetSize")
def _size(g: Draft, *x: Tensor, validate_indices: bool) -> Tensor:
    sets, shape = _set_numbers(g, _distinct(g, x, validate_indices)), head(g, x[2], -1)
    ones = filled(g, sets, 1)
    sizes = g.UnsortedSegmentSum(g.Cast(ones, dtype="int32"), sets, g.ReduceProd(shape))
    return g.Reshape(sizes, shape)


def _concatenated(g: Draft, a: Tensor, b: Tensor) -> Tensor:
    return g.Concat([a, b], axis=0)


def _difference(g: Draft, a: Sequence[Tensor], b: Sequence[Tensor]) -> list[Tensor]:
    """Each pair of a set and a member gets a number, and those of b are taken from those of a."""
    sets = _concatenated(g, _set_numbers(g, a), _set_numbers(g, b))
    members = _concatenated(g, a[1], b[1])
    set_ids, member_ids = (g.apply("Unique", x, out_idx="int64")[1] for x in (sets, members))
    pairs, count = g.Add(g.Mul(set_ids, g.size(members)), member_ids), g.size(a[1])
    of_a, of_b = g.Slice(pairs, [0], [count]), g.Slice(pairs, [count], [-1])
    kept = g.apply("ListDiff", of_a, of_b, out_idx="int64")[1]
    return [take(g, a[0], kept), take(g, a[1], kept), a[2]]


@rule("SparseToSparseSetOperation")
def _combine(g: Draft, *parts: Tensor, set_operation: str, validate_indices: bool) -> list[Tensor]:
    a, b = (_distinct(g, x, validate_indices) for x in (parts[:3], parts[3:]))
    have_same_sets = are_equal(g, head(g, a[2], -1), head(g, b[2], -1))
    g.require(have_same_sets, "the shapes may differ only in their last dims")
    match set_operation.lower():
        case "a-b":
            entries = _difference(g, a, b)
        case "b-a":
            entries = _difference(g, b, a)
        case "intersection":
            entries = _difference(g, a, _difference(g, a, b))
        case "union":
            entries = [*(_concatenated(g, a[k], b[k]) for k in (0, 1)), g.Maximum(a[2], b[2])]
        case _:
            raise Unsupported(f"set_operation={set_operation!r} is not supported")
    return _distinct(g, entries)
