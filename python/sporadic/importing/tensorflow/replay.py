"""Runs a single op of a function in TensorFlow, to find the first whose rule is wrong."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context, execute

from sporadic.importing.draft import Draft
from sporadic.importing.nodes import DTYPES, Array, Kind, Step, Tensor, Unsupported

from .values import Opaque, origin_of
from .weights import array_of

_READERS = {"LookupTableFindV2", "ReadVariableOp", "ResourceGather", "ResourceGatherNd"}
_READERS |= {"Case", "If", "While"}  # The import has refused any write within them.

_Values = Callable[[Tensor], Array]


def recorded(
    g: Draft, op: Any, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> list[Tensor]:
    """The graph has no value for a variant, such as a list. So each notes the call that makes it,
    and the op that turns it into a tensor is replayed together with that call."""
    call = _Call(op, inputs)
    g.record(
        Step(op.type, op.name, call.leaves, outputs, functools.partial(_replay, call, outputs))
    )
    return [
        replace(y, origin=replace(origin_of(y), source=(call, i))) if y.dtype == "variant" else y
        for i, y in enumerate(outputs)
    ]


class _Call:
    def __init__(self, op: Any, inputs: Sequence[Tensor]) -> None:
        self._op, self._inputs = op, inputs
        needed = (source[0].leaves if (source := origin_of(x).source) else [x] for x in inputs)
        self.leaves: list[Tensor] = list(dict.fromkeys(itertools.chain(*needed)))

    def run(self, value_of: _Values) -> Any:
        op = self._op
        if op.op_def.is_stateful and op.type not in _READERS:
            raise Unsupported("it has a state")
        operands = [_operand(x, value_of) for x in self._inputs]
        attrs = tuple(part for attr in op.op_def.attr for part in (attr.name, _attribute(op, attr)))
        return execute.execute(op.type, len(op.outputs), operands, attrs, context.context())


def _replay(call: _Call, outputs: Sequence[Tensor], value_of: _Values) -> list[Array | None]:
    try:
        results = call.run(value_of)
    except (tf.errors.OpError, UnicodeDecodeError, RecursionError) as error:
        raise Unsupported(str(error)) from error
    return [
        array_of(theirs) if ours.dtype in DTYPES and ours.node.op is not Kind.REFUSED else None
        for ours, theirs in zip(outputs, results or (), strict=True)
    ]


def _operand(x: Tensor, value_of: _Values) -> Any:
    if source := origin_of(x).source:
        call, position = source
        return call.run(value_of)[position]
    if x.node.op is Opaque.RESOURCE:
        return x.node.attrs["handle"]
    return tf.constant(value_of(x), x.dtype)


def _attribute(op: Any, attr: Any) -> Any:
    def plain(value: Any) -> Any:
        if "func" in attr.type:
            return value.name
        return tf.TensorShape(value) if "shape" in attr.type else value

    value = attr.name == "sorted" or op.get_attr(attr.name)  # Or the order is not specified.
    return list(map(plain, value)) if isinstance(value, list) else plain(value)
