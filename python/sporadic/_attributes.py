"""Attribute values, as the types that their operator declares."""

import numbers
import reprlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from sporadic import _core
from sporadic._arrays import dtype_name
from sporadic._error import Error
from sporadic._registry import Operator


def typed_attrs(operator: Operator, given: Mapping[str, object]) -> dict[str, Hashable]:
    """None stands for an attribute left out. An unknown name is left for the library to refuse."""
    types = {attr.name: attr.type for attr in operator.attrs}
    typed: dict[str, Hashable] = {}
    for name, value in given.items():
        if name not in types:
            typed[str(name)] = None
        elif value is not None:
            try:
                typed[name] = _convert(value, types[name])
            except (TypeError, ValueError, OverflowError):
                raise Error(
                    f"{operator.name}: attribute {name} is {reprlib.repr(value)}; "
                    f"expected {types[name]}"
                ) from None
    return typed


def _convert(value: Any, declared: str) -> Hashable:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    convert = _CONVERTERS[declared.removeprefix("list of ")]
    if not declared.startswith("list of "):
        return convert(value)
    if isinstance(value, int | float | str | bytes):
        return (convert(value),)  # As in NumPy's `axis=1`.
    return tuple(map(convert, value))


def _to_bool(value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError
    return value


def _to_int(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError
    if not -(2**63) <= int(value) < 2**63:
        raise OverflowError
    return int(value)


def _to_float(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError
    return float(value)


def _to_bytes(value: object) -> bytes:
    if isinstance(value, np.dtype | type):
        value = dtype_name(value)
    if not isinstance(value, str | bytes):
        raise TypeError
    return value.encode() if isinstance(value, str) else value


def _to_body(value: object) -> _core.Body:
    """A `Graph` is copied, so that later additions do not change the node."""
    if isinstance(value, _core.Body):
        return value
    return _core.make_body(getattr(value, "_core", None))  # type: ignore[arg-type]


_CONVERTERS: dict[str, Callable[[object], Hashable]] = {
    "bool": _to_bool,
    "int": _to_int,
    "float": _to_float,
    "string": _to_bytes,
    "graph": _to_body,
}
