"""Borrows the memory of TensorFlow's variables, so that the graph has the only copy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from sporadic.importing.draft import Draft
from sporadic.importing.idioms import frozen
from sporadic.importing.nodes import Array, Tensor

from .values import state_of


def array_of(tensor: Any) -> Array:
    """Without the copy that `numpy()` makes."""
    if tensor.dtype == tf.string:
        return np.asarray(tensor.numpy(), object)
    return np.asarray(tensor._numpy())


def weight_of(g: Draft, variable: Tensor, *, dtype: str) -> Tensor:
    state = state_of(variable)
    if "weight" not in state:
        state["weight"] = g.weight(_borrowed(state["handle"], dtype), dtype, variable.node.name)
    weight: Tensor = state["weight"]
    return frozen(g, weight) if state.get("is_frozen") else weight


@contextmanager
def handed_back(captures: Sequence[Tensor]) -> Iterator[None]:
    """For while TensorFlow runs: it copies a borrowed variable before it gathers from it."""
    states = [x.node.attrs for x in captures if "weight" in x.node.attrs]
    for state in states:
        del state["weight"].node.attrs["value"]
    try:
        yield
    finally:
        for state in states:
            state["weight"].node.attrs["value"] = _borrowed(state["handle"], state["weight"].dtype)


def _borrowed(handle: Any, dtype: str) -> Array:
    tf.raw_ops.DisableCopyOnRead(resource=handle)  # A gather turns that on.
    return array_of(tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype))
