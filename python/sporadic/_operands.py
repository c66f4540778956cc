"""What a call gives for an operator's inputs, as values and arrays."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sporadic import _core
from sporadic._arrays import DTYPE_NAMES, cast, is_literal, to_array
from sporadic._error import Error
from sporadic._groups import is_sparse, named_groups
from sporadic._outputs import as_operand
from sporadic._registry import Operand, Operator
from sporadic._sparse import Coo, Csr
from sporadic._value import Value

# What a literal becomes if nothing else decides: NumPy's choice, or the next that is allowed.
_FLOATS = ("float64", "float32", "float16", "bfloat16", "complex128", "complex64")
_INTEGERS = ("int64", "int32", "uint64", "uint32", "int16", "uint16", "int8", "uint8", *_FLOATS)
_PREFERRED = {"i": _INTEGERS, "u": _INTEGERS, "f": _FLOATS, "c": _FLOATS[-2:]}
_MOST_DIMS = 256
_REAL_PARTS = {"complex64": "float32", "complex128": "float64"}


class _Slot:
    """One tensor of a call, as a value or an array: an input, or an element of a list input."""

    def __init__(self, declared: Operand, place: str, given: object) -> None:
        self.declared = declared
        self.place = place
        given = _stacked(as_operand(given))
        self.is_literal = is_literal(given)
        if is_sparse(given):
            raise Error(f"{place}: got a sparse tensor; expected one of its parts")
        try:
            self.tensor: Any = given if isinstance(given, Value) else to_array(given)
        except Error as error:
            raise error.at(place) from error.__cause__

    @property
    def dtype(self) -> str:
        tensor = self.tensor
        return tensor.dtype if isinstance(tensor, Value) else DTYPE_NAMES[tensor.dtype]

    def expect_exact_as_floats(self) -> None:
        """A float among the other literals must not round an id."""
        if self.tensor.dtype.kind not in "iu":
            return
        for number in self.tensor[(self.tensor > 2**53) | (self.tensor < -(2**53))].tolist():
            if float(number) != number:
                raise Error(f"{self.place}: {number} would be rounded, as another input is a float")

    def cast(self, dtype: str) -> None:
        try:
            self.tensor = cast(self.tensor, dtype)
        except Error as error:
            raise error.at(self.place) from None


def to_arguments(operator: Operator, given: Mapping[str, Any]) -> list[list[Any]]:
    """For each declared input its one value or array, the elements of its list, or nothing."""
    _check_names(operator, given)
    arguments = [_slots(operator, each, given.get(each.name)) for each in operator.inputs]
    groups: dict[str, list[_Slot]] = {}
    for slots in arguments:
        for slot in slots:
            groups.setdefault(slot.declared.type_variable, []).append(slot)
    independent = groups.pop("", [])
    data_dtype = ""
    for group in groups.values():
        dtype = _cast_together(group)
        if not data_dtype and "float32" in group[0].declared.dtypes:
            data_dtype = _REAL_PARTS.get(dtype, dtype)
    for slot in independent:
        if slot.is_literal:
            _cast_alone(slot, data_dtype)
    return [[slot.tensor for slot in slots] for slots in arguments]


def _stacked(given: object) -> object:
    """A list of dims with values in it, such as `[x.size(0), 8]`, as their `Stack`."""
    if isinstance(given, list | tuple) and len(given) <= _MOST_DIMS and not is_sparse(given):
        for element in given:
            if isinstance(element, Value):
                return element._node("Stack", tensors=given)
    return given


def _cast_together(group: list[_Slot]) -> str:
    """Gives the literals the dtype of the operands that they must agree with, and returns it."""
    typed = [slot for slot in group if not slot.is_literal]
    dtype = typed[0].dtype if typed else _choose_dtype(group)
    is_for_floats = not typed and any(slot.tensor.dtype.kind in "fc" for slot in group)
    for slot in group:
        if slot.is_literal:
            if is_for_floats:
                slot.expect_exact_as_floats()
            slot.cast(dtype)
    return dtype


def _cast_alone(slot: _Slot, data_dtype: str) -> None:
    """A bare number beside the data, such as a threshold, is meant in the data's precision."""
    allowed = slot.declared.dtypes
    if slot.tensor.ndim == 0 and "float32" in allowed and data_dtype in allowed:
        with contextlib.suppress(Error):
            return slot.cast(data_dtype)
    if slot.dtype not in allowed:
        slot.cast(_choose_dtype([slot]))


def _choose_dtype(literals: list[_Slot]) -> str:
    allowed = literals[0].declared.dtypes
    dtypes = [slot.tensor.dtype for slot in literals if slot.tensor.size > 0]
    if not dtypes:
        return next(name for name in (*_FLOATS, *_INTEGERS, *allowed) if name in allowed)
    # Of int64 and uint64 this takes the latter, where NumPy would round both to floats.
    widest = max(dtypes, key=lambda dtype: "biufVcO".index(dtype.kind))
    own = DTYPE_NAMES[widest]
    return next((name for name in (own, *_PREFERRED.get(widest.kind, ())) if name in allowed), own)


def _slots(operator: Operator, declared: Operand, argument: object) -> list[_Slot]:
    if argument is None and declared.optional:
        return []
    place = f"{operator.name}: {declared.name}"
    if not declared.list:
        return [_Slot(declared, place, argument)]
    if not isinstance(argument, Sequence) or isinstance(argument, str | bytes | Coo | Csr):
        raise Error(f"{place} must be a list of tensors")
    return [_Slot(declared, f"{place}[{index}]", tensor) for index, tensor in enumerate(argument)]


def _check_names(operator: Operator, given: Collection[str]) -> None:
    names = [declared.name for declared in operator.inputs]
    for name in given:
        if name not in names:
            names += named_groups(operator)
            raise Error(f"{operator.name}: {_core.unknown_name('input', str(name), names)}")
    for declared in operator.inputs:
        if declared.name not in given and not declared.optional:
            raise Error(f"{operator.name}: the input {declared.name} is missing")
