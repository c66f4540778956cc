"""Makes the Python function of an operator from its declaration."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sporadic._arrays import DTYPE_NAMES
from sporadic._attributes import typed_attrs
from sporadic._eager import run_eagerly
from sporadic._error import FOREIGN_REFUSALS, Error, as_error
from sporadic._foreign import from_foreign_sparse, is_foreign_sparse
from sporadic._groups import bind, is_sparse, layout_of, named_groups
from sporadic._operands import to_arguments
from sporadic._outputs import Outputs, as_operand, remember_pattern, sparse_form
from sporadic._registry import Operator, sparse_groups
from sporadic._signatures import docstring, identifier, signature
from sporadic._value import Value


class _Keeping:
    """The parts that an operator's sparse result has from the input group of the same name."""

    def __init__(self, operator: Operator) -> None:
        made = next(iter(sparse_groups(operator.outputs).values()), [])
        self._group = made[0].group if made else None
        self._replaced = {output.part for output in made}
        self.inputs = {
            operand.part: index
            for index, operand in enumerate(operator.inputs)
            if operand.group == self._group and operand.part not in self._replaced
        }

    def parts(self, arguments: list[list[Any]], wholes: dict[str, Any]) -> dict[str, Any]:
        given = wholes[self._group]._asdict() if self._group in wholes else {}
        kept = {part: tensor for part, tensor in given.items() if part not in self._replaced}
        return kept | {part: arguments[index][0] for part, index in self.inputs.items()}


def make_function(operator: Operator) -> Callable[..., Any]:
    keys = [*(operand.name for operand in operator.inputs), *named_groups(operator)]
    input_names = {identifier(key): key for key in keys}
    attr_names = {identifier(attr.name): attr.name for attr in operator.attrs}
    has_lists = any(operand.list for operand in operator.inputs)
    keeping = _Keeping(operator)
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
                kept = {part: positional[index] for part, index in keeping.inputs.items()}
            else:
                wholes: dict[str, Any] = {}
                inputs = bind(operator, positional, named, wholes)
                arguments, results = _call(operator, inputs, attrs, name, device)
                kept = keeping.parts(arguments, wholes)
        except Error:
            raise
        except FOREIGN_REFUSALS as refusal:
            raise as_error(refusal, operator.name) from refusal
        return _package(operator, results, kept)

    if operator.name == "Dropout":
        function = _on_sparse_values(function)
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


def _on_sparse_values(function: Callable[..., Any]) -> Any:
    """Lets the first input of `function` be sparse, and its first output then too."""

    def on_either(*positional: Any, **keywords: Any) -> Any:
        given = as_operand(positional[0]) if positional else None
        whole = sparse_form(given)
        if not is_sparse(whole):
            return function(*positional, **keywords)
        whole = from_foreign_sparse(whole) if is_foreign_sparse(whole) else whole
        outputs = function(whole.values, *positional[1:], **keywords)
        if is_sparse(given):
            return whole._replace(values=outputs[0])
        remember_pattern(outputs[0], layout_of(whole), whole._replace(values=None)._asdict())
        return outputs

    return on_either


def _call(
    operator: Operator, inputs: dict[str, Any], attrs: dict[str, Any], name: str, device: str
) -> tuple[list[list[Any]], list[Any]]:
    """Returns what each input got, and each output."""
    arguments = to_arguments(operator, inputs)
    tensors = [tensor for argument in arguments for tensor in argument]
    graph = next((tensor.graph for tensor in tensors if isinstance(tensor, Value)), None)
    if graph is None:
        counts = tuple(map(len, arguments))
        return arguments, run_eagerly(operator, tensors, counts, attrs, name, device)
    arguments = [[graph._as_value(tensor) for tensor in argument] for argument in arguments]
    values = {
        operand.name: argument if operand.list else argument[0]
        for operand, argument in zip(operator.inputs, arguments, strict=True)
        if argument or operand.list
    }
    added = graph.apply(operator.name, values, attrs, name=name, device=device)
    return arguments, list(added.values())


def _package(operator: Operator, results: Sequence[Any], kept: dict[str, Any]) -> Any:
    if len(operator.outputs) > 1:
        outputs = Outputs(results)
        outputs._operator, outputs._kept = operator.name, kept
        return outputs
    if kept:
        remember_pattern(results[0], operator.outputs[0].layout, kept)
    return results[0] if len(results) == 1 else tuple(results) or None
