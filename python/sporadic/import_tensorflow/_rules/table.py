"""The table of rules, and the ways to add to it."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .._draft import Draft
from .._emit import evaluate
from .._nodes import INDEX_DTYPES, Tensor, Unsupported

Lowering = Callable[..., Tensor | Sequence[Tensor] | None]
AnyLowering = TypeVar("AnyLowering", bound=Lowering)


@dataclass(frozen=True)
class Rule:
    lower: Lowering  # From the draft, the inputs by position and the attributes by name.
    takes: Collection[str]
    ignores: Collection[str]  # The attributes that change no result.


RULES: dict[str, Rule] = {}


def rule(op_types: str, ignores: str = "", takes: str = "") -> Callable[[AnyLowering], AnyLowering]:
    """Registers a function, whose attributes are `takes` and its keyword-only parameters."""

    def register(lower: AnyLowering) -> AnyLowering:
        names = [*takes.split(), *inspect.getfullargspec(lower).kwonlyargs]
        RULES.update(dict.fromkeys(op_types.split(), Rule(lower, names, ignores.split())))
        return lower

    return register


def formulas(**lowerings: Lowering) -> None:
    for op_type, lower in lowerings.items():
        rule(op_type)(lower)


def same(op_types: str, op: str = "", takes: str = "", ignores: str = "", **renamed: str) -> None:
    """For op types with the inputs and outputs of our `op`, by default that of the same name."""
    names = {name: name for name in takes.split()} | renamed

    def lowering(ours: str) -> Lowering:
        return lambda g, *inputs, **attrs: g.apply(
            ours, *inputs, **{names[name]: value for name, value in attrs.items()}
        )

    for op_type in op_types.split():
        RULES[op_type] = Rule(lowering(op or op_type), names, ignores.split())


def axis_of(axis: Tensor) -> int:
    """Axes are inputs in TensorFlow, and attributes here."""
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
