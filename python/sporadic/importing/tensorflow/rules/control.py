"""Constants, calls and assertions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from sporadic.importing.checks import require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.idioms import detached
from sporadic.importing.nodes import DTYPES, Tensor, Unsupported

from .table import formulas, rule


class Function(NamedTuple):
    """An attribute that names a function."""

    graph: Any
    inline: Callable[..., list[Tensor]]  # From the arguments, and optionally the tensors wanted.


formulas(NoOp=lambda g: None)


@rule("IdentityN")
def _identities(g: Draft, tensors: list[Tensor], *, node: Any) -> list[Tensor]:
    """It marks a `tf.custom_gradient`. That of `silu` is the true one, only leaner."""
    is_silu = any(x.made_by("Sigmoid") for x in tensors[0].made_by("Mul"))
    if g.is_trainable and "_gradient_op_type" in node.node_def.attr and not is_silu:
        raise Unsupported("a custom gradient is not supported in training")
    return tensors


@rule(
    "Identity Snapshot DeepCopy GuaranteeConst PreventGradient PlaceholderWithDefault",
    "message shape",
)
def _identity(g: Draft, x: Tensor) -> Tensor:
    return x


rule("StopGradient")(detached)


@rule("Const")
def _constant(g: Draft, *, value: Any, dtype: str) -> Tensor:
    return g.constant(tf.make_ndarray(value) if dtype in DTYPES else None, dtype, g.name)


@rule("PartitionedCall StatefulPartitionedCall", ignores="config config_proto executor_type")
def _call(g: Draft, arguments: list[Tensor], *, f: Function) -> list[Tensor]:
    return f.inline(arguments)


@rule("PrintV2", ignores="output_stream end")
def _print(g: Draft, text: Tensor) -> None:
    """A graph prints nothing."""


@rule("Assert", ignores="summarize")
def _assert(g: Draft, condition: Tensor, data: list[Tensor]) -> None:
    require_rank(g, condition, "the condition", 0)
    words = [
        item.value.item().decode(errors="replace").strip()
        if item.value is not None and item.dtype == "string" and item.size == 1
        else "..."
        for item in data
    ]
    g.require(condition, " ".join(filter(None, words)))


@rule("CheckNumerics CheckNumericsV2")
def _check_numerics(g: Draft, x: Tensor, *, message: str) -> Tensor:
    g.require(g.IsFinite(x), f"{message}: a value is NaN or infinite")
    return x


@rule("EnsureShape")
def _ensure_shape(g: Draft, x: Tensor, *, shape: tuple[int | None, ...] | None) -> Tensor:
    if shape is not None:
        message = f"the shape must be {list(shape)}"
        g.require(g.Equal(g.rank(x), len(shape)), message)
        for axis, dim in enumerate(shape):
            if dim is not None:
                g.require(g.Equal(g.dim(x, axis), dim), message)
    return x
