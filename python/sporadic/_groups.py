"""Splits and joins the sparse values that an operator declares among its operands."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sporadic._error import Error
from sporadic._foreign import from_foreign_sparse, is_foreign_sparse
from sporadic._registry import Operand, Operator
from sporadic._sparse import Coo, Csr

_LAYOUTS: dict[str, Any] = {"coo": Coo, "csr": Csr}


def is_sparse(value: object) -> bool:
    return type(value) is not np.ndarray and (
        isinstance(value, Coo | Csr) or is_foreign_sparse(value)
    )


def sparse_groups(operands: Sequence[Operand]) -> dict[str, list[Operand]]:
    """The parts of each COO and CSR value. Python has no type for a whole ragged one."""
    groups: dict[str, list[Operand]] = {}
    for operand in operands:
        if operand.layout in _LAYOUTS:
            groups.setdefault(operand.group, []).append(operand)
    return groups


def named_groups(operator: Operator) -> dict[str, list[Operand]]:
    """The sparse inputs that a call may give by name."""
    taken = {member.name for member in operator.inputs} | {attr.name for attr in operator.attrs}
    groups = sparse_groups(operator.inputs)
    return {name: parts for name, parts in groups.items() if name not in taken}


def bind(operator: Operator, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs by name, with each sparse value in parts.

    One that is given by position fills the parts that are adjacent there. It also has those that
    come later, unless the call gives them.
    """
    values: list[Any] = []
    later: dict[str, Any] = {}
    for value in positional:
        rest = operator.inputs[len(values) :]
        if not _is_whole(value, rest[0] if rest else None):
            values.append(value)
            continue
        place = f"{operator.name}: {rest[0].name if rest else 'after the last input'}"
        parts = sparse_groups(operator.inputs).get(rest[0].group) if rest else None
        if not parts or parts[0] is not rest[0]:
            raise Error(f"{place}: got a sparse tensor; expected one of its parts")
        later |= _split(value, parts, place)
        values += [later.pop(part.name) for part in itertools.takewhile(parts.__contains__, rest)]
    if len(values) > len(operator.inputs):
        raise Error(f"{operator.name}: got {len(values)} inputs; expected {len(operator.inputs)}")

    inputs = {operand.name: value for operand, value in zip(operator.inputs, values, strict=False)}
    groups = named_groups(operator) if named else {}
    for key, value in named.items():
        if key not in groups:
            given = {key: value}
        else:
            given = {} if value is None else _split(value, groups[key], f"{operator.name}: {key}")
        for name in given:
            if name in inputs:
                raise Error(f"{operator.name}: the input {name} is given twice")
        inputs |= given
    return later | inputs


def join(operator: Operator, outputs: Sequence[Any]) -> Any:
    """The first sparse value among the outputs that has all its parts, or a list of such."""
    by_name = dict(zip((output.name for output in operator.outputs), outputs, strict=True))
    for parts in sparse_groups(operator.outputs).values():
        whole = _LAYOUTS[parts[0].layout]
        members = {part.part: by_name[part.name] for part in parts}
        if not members.keys() >= set(whole._fields) - set(whole._field_defaults):
            continue
        if not parts[0].list:
            return whole(**members)
        return [
            whole(**dict(zip(members, tensors, strict=True)))
            for tensors in zip(*members.values(), strict=True)
        ]
    raise Error(f"the outputs of {operator.name} are not a whole sparse tensor")


def _is_whole(value: object, declared: Operand | None) -> bool:
    """Whether `value` is a sparse value, or a list of them where lists of parts are declared."""
    if is_sparse(value):
        return True
    takes_lists = declared is not None and declared.list and declared.layout in _LAYOUTS
    return takes_lists and isinstance(value, list | tuple) and any(map(is_sparse, value))


def _split(value: Any, parts: list[Operand], place: str) -> dict[str, Any]:
    if not parts[0].list:
        return _split_one(value, parts, place)
    if is_sparse(value) or not isinstance(value, list | tuple):
        raise Error(f"{place} must be a list of sparse tensors")
    each = [_split_one(tensor, parts, f"{place}[{index}]") for index, tensor in enumerate(value)]
    return {part.name: [split[part.name] for split in each] for part in parts}


def _split_one(tensor: Any, parts: list[Operand], place: str) -> dict[str, Any]:
    layout = parts[0].layout
    try:
        if is_foreign_sparse(tensor):
            tensor = from_foreign_sparse(tensor, layout)
        if not isinstance(tensor, _LAYOUTS[layout]):
            kind = type(tensor).__name__.lower() if is_sparse(tensor) else "dense"
            raise Error(f"got a {kind} tensor; expected {layout}")
        return {part.name: _member(tensor, part.part) for part in parts}
    except Error as error:
        raise error.at(place) from None


def _member(tensor: Any, part: str) -> object:
    if part not in tensor._fields:
        raise Error(
            f'the operator declares the part "{part}", which a {type(tensor).__name__} lacks'
        )
    if part != "batch_pointers" or tensor.batch_pointers is not None:
        return getattr(tensor, part)
    indices = tensor.indices
    shape = indices.shape if hasattr(indices, "shape") else (len(indices),)
    if not shape or shape[0] is None:
        raise Error("batch_pointers is missing, and the number of entries is not known")
    return np.array([0, shape[0]], dtype=np.int32 if shape[0] < 2**31 else np.int64)
