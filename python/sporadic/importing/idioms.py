"""Short forms of what the rules of any importer often say."""

from typing import Any

from .draft import Draft
from .emit import evaluate
from .nodes import INDEX_DTYPES, Tensor, Unsupported


def axis_of(axis: Tensor) -> int:
    """An axis may be an input in the framework, but is an attribute here."""
    axes = axes_of(axis)
    if len(axes) != 1:
        raise Unsupported(f"it has {len(axes)} axes in place of one")
    return axes[0]


def axes_of(axes: Tensor) -> list[int]:
    return [int(axis) for axis in evaluate(axes, "the axis").flat]


def text_of(string: Tensor, role: str) -> str:
    try:
        return bytes(evaluate(string, role).item()).decode()
    except ValueError as error:
        raise Unsupported(f"{role} is not one string of UTF-8") from error


def take(g: Draft, x: Tensor, indices: Any, axis: int = 0) -> Tensor:
    return g.Gather(x, indices, axis=axis, batch_dims=0)


def flat(g: Draft, x: Tensor) -> Tensor:
    return g.Reshape(x, [-1])


def as_coo(g: Draft, x: Tensor) -> list[Tensor]:
    """A dense tensor with each element as an entry."""
    return [g.NonZero(g.BroadcastTo(1, g.shape(x))), flat(g, x), g.shape(x)]


def as_indices(g: Draft, x: Tensor) -> Tensor:
    return x if x.dtype in INDEX_DTYPES else g.Cast(x, dtype="int32")


def filled(g: Draft, like: Tensor, value: int) -> Tensor:
    return g.BroadcastTo(g.constant(value, like.dtype), g.shape(like))


def expect_integers(x: Tensor) -> None:
    if "int" not in x.dtype:
        raise Unsupported(f"the dtype {x.dtype} is not supported")
