"""Complex tensors, as pairs of real ones: for rotary embeddings and Fourier filters."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch.utils._pytree import tree_map_only

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import moved, take
from sporadic.importing.nodes import Size, Tensor

from ..values import Opaque, cast, complex_of
from . import elementwise, indexing, scalars, shapes  # noqa: F401 (their rules serve each part)
from .table import COMPLEX_RULES, RULES, Rule, rule

Pair = Sequence[Tensor]


def _parts(g: Draft, x: complex | Tensor, dtype: str) -> Pair:
    """Of a real operand too. `dtype` is the complex result's, or a real one."""
    dtype = {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
    if not isinstance(x, Tensor):
        return g.constant(x.real, dtype), g.constant(x.imag, dtype)
    parts = x.made_by(Opaque.COMPLEX) or (x, g.BroadcastTo(g.zero(dtype), g.shape(x)))
    return [cast(g, part, dtype) for part in parts]


def _times(g: Draft, x: Pair, y: Pair, op: str = "Mul") -> Pair:
    (ac, ad), (bc, bd) = ([g.apply(op, first, second)[0] for second in y] for first in x)
    return g.Sub(ac, bd), g.Add(ad, bc)


def _on_each_part(real: Rule, g: Draft, *args: Any, dtype: str, **kwargs: Any) -> Tensor:
    def part(i: int, x: Tensor) -> Tensor:
        return replace(_parts(g, x, dtype)[i], origin=x.origin) if "complex" in x.dtype else x

    if "dtype" in real.takes:
        kwargs["dtype"] = _parts(g, 0, dtype)[0].dtype
    each = (tree_map_only(Tensor, functools.partial(part, i), args) for i in range(2))
    parts: list[Any] = [real.lower(g, *given, **kwargs) for given in each]
    return complex_of(g, parts)


_MOVES = "alias clone detach expand index.Tensor index_select neg permute select.int slice.Tensor"
for _name in f"{_MOVES} squeeze.dims unsqueeze view.default".split():
    _real = RULES[_name]
    COMPLEX_RULES[_name] = Rule(functools.partial(_on_each_part, _real), [*_real.takes, "dtype"])

_FORMULAS: dict[str, Any] = {
    "abs": lambda g, x, *, dtype: elementwise.hypotenuse(g, *_parts(g, x, dtype)),
    "add.Tensor": lambda g, x, y, *, dtype: complex_of(
        g, list(map(g.Add, _parts(g, x, dtype), _parts(g, y, dtype)))
    ),
    "complex": lambda g, x, y: complex_of(
        g, [g.BroadcastTo(part, g.shape(g.Add(x, y))) for part in (x, y)]
    ),
    "mul": lambda g, x, y, *, dtype: complex_of(
        g, _times(g, _parts(g, x, dtype), _parts(g, y, dtype))
    ),
    "polar": lambda g, size, angle: complex_of(
        g, [g.Mul(size, g.Cos(angle)), g.Mul(size, g.Sin(angle))]
    ),
    "view_as_complex": lambda g, x: complex_of(g, [take(g, x, i, -1) for i in range(2)]),
    "view_as_real": lambda g, x: g.Stack(x.made_by(Opaque.COMPLEX), axis=-1),
}
for _name, _formula in _FORMULAS.items():
    rule(_name, COMPLEX_RULES)(_formula)
COMPLEX_RULES["_assert_tensor_metadata"] = RULES["_assert_tensor_metadata"]


@rule("_to_copy", COMPLEX_RULES)
def _convert(g: Draft, x: Tensor, *, dtype: str) -> Tensor:
    """The imaginary part counts for a bool, but for no other real dtype."""
    parts = _parts(g, x, dtype)
    if "complex" in dtype:
        return complex_of(g, parts)
    return g.LogicalOr(*parts) if dtype == "bool" else parts[0]


@rule("_conj", COMPLEX_RULES)
def _conjugate(g: Draft, x: Tensor) -> Tensor:
    real, imaginary = x.made_by(Opaque.COMPLEX)
    return complex_of(g, [real, g.Neg(imaginary)])


@rule("constant_pad_nd", COMPLEX_RULES)
def _pad(g: Draft, x: Tensor, widths: Sequence[Size], value: complex) -> Tensor:
    pairs = zip(x.made_by(Opaque.COMPLEX), _parts(g, value, x.dtype), strict=True)
    return complex_of(g, [shapes.pad(g, part, widths, own) for part, own in pairs])


def _transform(
    g: Draft, x: Pair, axis: int, n: Tensor, count: Tensor, sign: int, norm: int
) -> Pair:
    """The first `count` terms of a transform of length n, as a product with its matrix."""
    steps = g.Mul(g.ExpandDims(g.count_to(g.dim(x[0], axis)), axis=1), g.count_to(count))
    length = g.Cast(n, dtype="float64")
    turns = g.Div(g.Cast(g.FloorMod(steps, n), dtype="float64"), length)
    angles, divisor = g.Mul(turns, sign * math.tau), g.Pow(length, norm / 2)
    matrix = [g.Cast(g.Div(wave(angles), divisor), dtype=x[0].dtype) for wave in (g.Cos, g.Sin)]
    rows = [g.ExpandDims(moved(g, part, axis, -1), axis=0) for part in x]
    products = _times(g, rows, matrix, "MatMul")
    return [moved(g, g.Squeeze(part, axis=[0]), -1, axis) for part in products]


def _fourier(
    g: Draft, x: Pair, axes: Sequence[int], norm: int, sign: int, is_halved: bool = False
) -> Pair:
    for axis in reversed(axes):
        n = g.dim(x[0], axis)
        count = g.Add(g.FloorDiv(n, 2), 1) if is_halved and axis == axes[-1] else n
        x = _transform(g, x, axis, n, count, sign, norm)
    return x


rule("_fft_c2c", COMPLEX_RULES)(
    lambda g, x, axes, norm, is_forward, *, dtype: complex_of(
        g, _fourier(g, _parts(g, x, dtype), axes, norm, -1 if is_forward else 1)
    )
)
rule("_fft_r2c", COMPLEX_RULES)(
    lambda g, x, axes, norm, is_halved, *, dtype: complex_of(
        g, _fourier(g, _parts(g, x, dtype), axes, norm, -1, is_halved)
    )
)


@rule("_fft_c2r", COMPLEX_RULES)
def _to_real(g: Draft, x: Tensor, axes: Sequence[int], norm: int, length: Size) -> Tensor:
    """Each term also stands for its conjugate, unless it is its own."""
    *others, axis = axes
    parts = _fourier(g, x.made_by(Opaque.COMPLEX), others, norm, 1)
    n, terms = cast(g, length, "int64"), g.count_to(g.dim(parts[0], axis))
    twice = g.Cast(g.NotEqual(g.FloorMod(g.Mul(terms, 2), n), 0), dtype=parts[0].dtype)
    weighted = [g.Mul(moved(g, part, axis, -1), g.Add(twice, 1)) for part in parts]
    return moved(g, _transform(g, weighted, -1, n, n, 1, norm)[0], -1, axis)
