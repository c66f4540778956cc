"""Splits the sparse values that a call gives whole."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sporadic._error import Error
from sporadic._foreign import from_foreign_sparse, is_foreign_sparse
from sporadic._outputs import as_operand, sparse_form
from sporadic._registry import Operand, Operator, sparse_groups
from sporadic._sparse import LAYOUTS, Coo, Csr
from sporadic._value import Value


def is_sparse(value: object) -> bool:
    return type(value) is not np.ndarray and (
        isinstance(value, Coo | Csr) or is_foreign_sparse(value)
    )


def layout_of(value: Any) -> str:
    value = sparse_form(value)
    if is_foreign_sparse(value):
        value = from_foreign_sparse(value)
    return type(value).__name__.lower() if isinstance(value, Coo | Csr) else "dense"


def named_groups(operator: Operator) -> dict[str, list[Operand]]:
    """The sparse inputs that a call may give by name."""
    taken = {member.name for member in operator.inputs} | {attr.name for attr in operator.attrs}
    groups = sparse_groups(operator.inputs)
    return {name: parts for name, parts in groups.items() if name not in taken}


def bind(
    operator: Operator,
    positional: Sequence[Any],
    named: Mapping[str, Any],
    wholes: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """The inputs by name, with each sparse value in parts.

    One that is given by position fills the parts that are adjacent there. It also has those that
    come later, unless the call gives them. `wholes` gets each such value, by its group.
    """
    wholes = {} if wholes is None else wholes
    values: list[Any] = []
    later: dict[str, Any] = {}
    declared = sparse_groups(operator.inputs)
    for value in positional:
        rest = operator.inputs[len(values) :]
        parts = declared.get(rest[0].group) if rest else None
        if parts and parts[0] is rest[0]:
            value = _sparse_forms(value, rest[0])
        if not _is_whole(value, rest[0] if rest else None):
            values.append(value)
            continue
        place = f"{operator.name}: {rest[0].name if rest else 'after the last input'}"
        if not parts or parts[0] is not rest[0]:
            raise Error(f"{place}: got a sparse tensor; expected one of its parts")
        later |= _split(value, parts, place, wholes)
        values += [later.pop(part.name) for part in itertools.takewhile(parts.__contains__, rest)]
    if len(values) > len(operator.inputs):
        raise Error(f"{operator.name}: got {len(values)} inputs; expected {len(operator.inputs)}")

    inputs = {operand.name: value for operand, value in zip(operator.inputs, values, strict=False)}
    groups = named_groups(operator) if named else {}
    for key, value in named.items():
        if key not in groups:
            given = {key: value}
        elif value is None:
            given = {}
        else:
            whole = _sparse_forms(value, groups[key][0])
            given = _split(whole, groups[key], f"{operator.name}: {key}", wholes)
        for name in given:
            if name in inputs:
                raise Error(f"{operator.name}: the input {name} is given twice")
        inputs |= given
    return later | inputs


def _sparse_forms(value: Any, first: Operand) -> Any:
    if not first.list:
        return sparse_form(value)
    value = as_operand(value)
    is_list = isinstance(value, list | tuple) and not is_sparse(value)
    return [sparse_form(element) for element in value] if is_list else value


def _is_whole(value: object, declared: Operand | None) -> bool:
    """Whether `value` is a sparse value, or a list of them where lists of parts are declared."""
    if is_sparse(value):
        return True
    takes_lists = declared is not None and declared.list and declared.layout in LAYOUTS
    return takes_lists and isinstance(value, list | tuple) and any(map(is_sparse, value))


def _split(value: Any, parts: list[Operand], place: str, wholes: dict[str, Any]) -> dict[str, Any]:
    if not parts[0].list:
        wholes[parts[0].group], split = _split_one(value, parts, place)
        return split
    if is_sparse(value) or not isinstance(value, list | tuple):
        raise Error(f"{place} must be a list of sparse tensors")
    each = [_split_one(tensor, parts, f"{place}[{index}]") for index, tensor in enumerate(value)]
    return {part.name: [split[part.name] for _, split in each] for part in parts}


def _split_one(tensor: Any, parts: list[Operand], place: str) -> tuple[Any, dict[str, Any]]:
    """The tensor as a `Coo` or `Csr`, and its declared parts."""
    layout = parts[0].layout
    try:
        if is_foreign_sparse(tensor):
            tensor = from_foreign_sparse(tensor, layout)
        if not isinstance(tensor, LAYOUTS[layout]):
            kind = type(tensor).__name__.lower() if is_sparse(tensor) else "dense"
            raise Error(f"got a {kind} tensor; expected {layout}")
        return tensor, {part.name: _member(tensor, part.part) for part in parts}
    except Error as error:
        raise error.at(place) from None


def _member(tensor: Any, part: str) -> object:
    if part not in tensor._fields:
        raise Error(
            f'the operator declares the part "{part}", which a {type(tensor).__name__} lacks'
        )
    if getattr(tensor, part) is not None:
        return getattr(tensor, part)
    if part != "batch_pointers":
        raise Error(f"its {part} is missing")
    indices = tensor.indices
    if isinstance(indices, Value) and (not indices.shape or indices.shape[0] is None):
        return [0, indices.size(0)]
    shape = indices.shape if hasattr(indices, "shape") else (len(indices),)
    if not shape:
        raise Error("its indices are a scalar; expected a vector")
    return np.array([0, shape[0]], dtype=np.int32 if shape[0] < 2**31 else np.int64)
