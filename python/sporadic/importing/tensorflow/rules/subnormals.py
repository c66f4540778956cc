"""TensorFlow runs with subnormal numbers taken for 0, and Sporadic does not.

That shows where an op tells 0 from a tiny number, as a logarithm or a divisor does. The rules of
such ops flush the operand first.
"""

import numpy as np

from sporadic.importing.draft import Draft
from sporadic.importing.nodes import Tensor

from .safe_lookup import is_in_safe_lookup

_NEVER_SUBNORMAL = {"Ceil", "Floor", "FlushSubnormal", "Round", "Rsqrt", "Sign", "Sqrt"}
# A sum with a number this large has no digits as small as a subnormal one.
_FAR_FROM_ZERO = 1e-30


def flushed(g: Draft, x: Tensor) -> Tensor:
    # Both compute float16 in float32, where it has no subnormals.
    if not x.is_float or x.dtype == "float16" or _is_normal(x) or is_in_safe_lookup(x):
        return x
    return g.FlushSubnormal(x)


def is_far_from_zero(x: Tensor) -> bool:
    return x.is_float and x.value is not None and bool(np.all(abs(x.value) > _FAR_FROM_ZERO))


def _is_normal(x: Tensor) -> bool:
    operands = list(x.node.operands())
    if x.node.op == "Cast":
        return not operands[0].is_float
    if x.node.op == "EigenLog":
        return not x.node.attrs.get("plus_one")
    if x.node.op in ("Add", "Sub"):
        return any(map(is_far_from_zero, operands))
    if x.node.op == "Maximum":
        return any(is_far_from_zero(t) and np.all(np.asarray(t.value) > 0) for t in operands)
    return x.node.op in _NEVER_SUBNORMAL or is_far_from_zero(x)
