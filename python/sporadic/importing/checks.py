"""Checks of shapes, for the op types that are stricter than the operators behind them.

What is known to hold at the import adds no node.
"""

from .draft import Draft
from .idioms import flat
from .nodes import Tensor

_ELEMENTWISE = {"Abs", "Add", "Cast", "Div", "DivNoNan", "Equal", "Exp", "FlushSubnormal"}
_ELEMENTWISE |= {"Greater", "GreaterEqual", "IsFinite", "IsNan", "Less", "LessEqual", "Log"}
_ELEMENTWISE |= {"LogicalAnd", "LogicalNot", "LogicalOr", "Maximum", "Minimum", "Mul", "Neg"}
_ELEMENTWISE |= {"EigenLog", "NotEqual", "Pow", "ReLU", "Select", "Sigmoid", "Sqrt", "Sub", "Tanh"}


def cannot_stretch(operand: Tensor, x: Tensor) -> bool:
    """Whether broadcasting the two is known to give the shape of x."""
    if operand == x or operand.rank == 0:
        return True
    if operand.shape is None or x.shape is None or len(operand.shape) > len(x.shape):
        return False
    pairs = zip(reversed(operand.shape), reversed(x.shape), strict=False)
    return all(dim == 1 or (dim is not None and dim == other) for dim, other in pairs)


def earliest_shape(g: Draft, x: Tensor) -> Tensor:
    """The shape of x, read where it arose. So equal ones are often the same, and chains fuse."""
    while x.size is None:
        operands = list(x.node.operands()) if x.node.op in _ELEMENTWISE else []
        if (spread := x.made_by("BroadcastTo")) and spread[1].made_by("TensorShape"):
            operands = list(spread[1].node.operands())
        widest = [t for t in operands if all(cannot_stretch(other, t) for other in operands)]
        if not widest:
            break
        x = widest[0].refined(x.shape)
    return g.shape(x)


def are_equal(g: Draft, first: Tensor, second: Tensor) -> Tensor:
    """Whether two vectors of dims are, as a scalar."""
    if first == second:
        return g.constant(True, "bool")
    if first.size is None or second.size is None:
        # Joined both ways round they have one length, and so can be compared.
        first, second = (
            g.Concat([g.shape(a), a, b], axis=0) for a, b in ((first, second), (second, first))
        )
    elif first.size != second.size:
        return g.constant(False, "bool")
    return g.ReduceAll(g.Equal(first, second))


def have_one_shape(g: Draft, x: Tensor, y: Tensor) -> Tensor:
    return are_equal(g, earliest_shape(g, x), earliest_shape(g, y))


def require_equal(g: Draft, first: Tensor, second: Tensor, message: str) -> None:
    """Of two scalars."""
    if first != second:
        g.require(g.Equal(first, second), message)


def require_rank(g: Draft, x: Tensor, role: str, least: int, most: int | None = None) -> None:
    """The rank is `least`, unless `most` is given too."""
    rank = g.rank(x)
    if most is None:
        g.require(g.Equal(rank, least), f"{role} must have rank {least}")
    else:
        is_inside = g.LogicalAnd(g.GreaterEqual(rank, least), g.LessEqual(rank, most))
        g.require(is_inside, f"{role} must have rank {least} to {most}")


def as_scalar(g: Draft, x: Tensor, role: str) -> Tensor:
    """Some op types take a vector of one element for a scalar."""
    require_rank(g, x, role, 0, 1)
    return x if x.rank == 0 else g.Reshape(x, [])


def as_vector(g: Draft, x: Tensor, role: str) -> Tensor:
    """Some op types take a scalar for a shape of one dim."""
    require_rank(g, x, role, 0, 1)
    return flat(g, x)
