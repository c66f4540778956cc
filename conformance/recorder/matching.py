"""Whether results match a case, by the rules of `sporadic conform`."""

import numpy as np

from . import batched_csr
from .cases import Case, Value
from .tensor import Array, Tensor

# Relative and absolute.
TOLERANCES = {
    "float16": (1e-2, 1e-2),
    "bfloat16": (4e-2, 4e-2),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float64": (1e-10, 1e-12),
    "complex128": (1e-10, 1e-12),
}
FILL_ALLOWANCE = 1.15


def mismatch(case: Case, results: dict[str, Value]) -> str | None:
    """The first difference from the case's outputs, if there is one."""
    for name, expected in (case.outputs or {}).items():
        got, want = _as_list(results[name]), _as_list(expected)
        if len(got) != len(want):
            return f"{name} has {len(got)} tensors; expected {len(want)}"
        for a, b in zip(got, want, strict=True):
            if (a.dtype, a.shape) != (b.dtype, b.shape):
                return f"{name} is {a.dtype}{list(a.shape)}; expected {b.dtype}{list(b.shape)}"
            if difference := _ordering(case, a, b) if case.check == "ordering" else _elements(a, b):
                return f"{name}: {difference}"
    return None


def _as_list(value: Value) -> list[Tensor]:
    return value if isinstance(value, list) else [value]


def _elements(got: Tensor, want: Tensor) -> str | None:
    a, b = got.array.ravel(), want.array.ravel()
    wrong = np.flatnonzero(~_close(a, b, want.dtype) if want.dtype in TOLERANCES else a != b)
    return f"element {wrong[0]} is {a[wrong[0]]}; expected {b[wrong[0]]}" if wrong.size else None


@np.errstate(invalid="ignore", over="ignore")
def _close(got: Array, want: Array, dtype: str) -> Array:
    relative, absolute = TOLERANCES[dtype]
    got, want = got.astype(complex), want.astype(complex)
    close: Array = np.ones(want.shape, bool)
    for a, b in (got.real, want.real), (got.imag, want.imag):
        magnitude = np.where(np.isfinite(want), abs(want), abs(b))
        near = np.isfinite(b) & (abs(a - b) <= absolute + relative * magnitude)
        close &= near | (a == b) | (np.isnan(a) & np.isnan(b))
    return close


def _ordering(case: Case, got: Tensor, want: Tensor) -> str | None:
    indices = batched_csr.coordinates(batched_csr.operand(case.call))
    orders = zip(np.atleast_2d(got.array).tolist(), np.atleast_2d(want.array).tolist(), strict=True)
    for batch, (order, recorded) in enumerate(orders):
        if sorted(order) != sorted(recorded):
            return f"{order} is not a permutation"
        edges = indices[indices[:, 0] == batch, 1:] if indices.shape[1] == 3 else indices
        size, recorded_size = factor_size(edges, order), factor_size(edges, recorded)
        if size > FILL_ALLOWANCE * recorded_size:
            return f"the factor has {size} nonzeros; the recorded order gives {recorded_size}"
    return None


def factor_size(edges: Array, order: list[int]) -> int:
    """The nonzeros of a graph's Cholesky factor, when its vertices are eliminated in `order`."""
    later: list[set[int]] = [set() for _ in order]
    for i, j in np.sort(np.argsort(order)[edges]).tolist():
        if i != j:
            later[i].add(j)
    for column in filter(None, later):
        parent = min(column)
        later[parent] |= column - {parent}
    return len(order) + sum(map(len, later))
