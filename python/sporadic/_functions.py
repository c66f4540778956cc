"""Makes the Python function of an operator from its declaration."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sporadic._arrays import DTYPE_NAMES
from sporadic._attributes import typed_attrs
from sporadic._eager import run_eagerly
from sporadic._error import FOREIGN_REFUSALS, Error, as_error
from sporadic._groups import bind, named_groups
from sporadic._operands import to_arguments
from sporadic._outputs import Outputs
from sporadic._registry import Operator
from sporadic._signatures import docstring, identifier, signature
from sporadic._value import Value


def make_function(operator: Operator) -> Callable[..., Any]:
    keys = [*(operand.name for operand in operator.inputs), *named_groups(operator)]
    input_names = {identifier(key): key for key in keys}
    attr_names = {identifier(attr.name): attr.name for attr in operator.attrs}
    has_lists = any(operand.list for operand in operator.inputs)
    one_each = (1,) * len(operator.inputs)

    def function(*positional: Any, name: str = "", device: str = "", **keywords: Any) -> Any:
        named, attrs = {}, {}
        for key, value in keywords.items():
            if key in input_names:
                named[input_names[key]] = value
            else:
                attrs[attr_names.get(key, key)] = value
        if attrs:
            attrs = typed_attrs(operator, attrs)
        is_direct = len(positional) == len(one_each) and not (has_lists or named)
        try:
            if is_direct and _are_plain(positional):
                results = run_eagerly(operator, positional, one_each, attrs, name, device)
            else:
                results = _call(operator, bind(operator, positional, named), attrs, name, device)
        except Error:
            raise
        except FOREIGN_REFUSALS as refusal:
            raise as_error(refusal, operator.name) from refusal
        return _package(operator, results)

    function.__name__ = function.__qualname__ = operator.name
    function.__module__ = "sporadic.ops"
    function.__doc__ = docstring(operator)
    function.__signature__ = signature(operator)  # type: ignore[attr-defined]
    return function


def _are_plain(values: Sequence[Any]) -> bool:
    """Arrays of our dtypes, the common case, need no binding and no choice of dtypes."""
    for value in values:
        if type(value) is not np.ndarray or value.dtype not in DTYPE_NAMES:
            return False
    return True


def _call(
    operator: Operator, inputs: dict[str, Any], attrs: dict[str, Any], name: str, device: str
) -> list[Any]:
    arguments = to_arguments(operator, inputs)
    tensors = [tensor for argument in arguments for tensor in argument]
    for tensor in tensors:
        if isinstance(tensor, Value):
            # As converted, since a DLPack capsule can be read only once.
            converted = {
                operand.name: argument if operand.list else argument[0]
                for operand, argument in zip(operator.inputs, arguments, strict=True)
                if argument or operand.list
            }
            added = tensor.graph.apply(operator.name, converted, attrs, name=name, device=device)
            return list(added.values())
    return run_eagerly(operator, tensors, tuple(map(len, arguments)), attrs, name, device)


def _package(operator: Operator, results: Sequence[Any]) -> Any:
    if len(operator.outputs) > 1:
        outputs = Outputs(results)
        outputs._operator = operator.name
        return outputs
    return results[0] if len(results) == 1 else tuple(results) or None
