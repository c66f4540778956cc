"""What `value[key]` means."""

import operator
from typing import Any

import numpy as np

from sporadic._arrays import to_array
from sporadic._error import Error
from sporadic._operands import stacked
from sporadic._value import Value

_MOST_ITEMS = 63  # Each has a bit in the masks.


def subscript(x: Value, key: Any) -> Value:
    """As NumPy, with at most one array among the items of `key`."""
    items = [_as_item(item) for item in (key if isinstance(key, tuple) else [key])]
    if len(items) > _MOST_ITEMS:
        raise Error(f"a subscript has {len(items)} items; the limit is {_MOST_ITEMS}")
    if sum(item is Ellipsis for item in items) > 1:
        raise Error("a subscript may have one ellipsis")
    arrays = [i for i, item in enumerate(items) if _is_array(item)]
    if not arrays:
        return _sliced(x, items)
    at = arrays[0]
    if len(arrays) > 1:
        raise Error("a subscript may have one array of indices; use ops.GatherNd for more")
    numbers = [i for i, item in enumerate(items) if not _keeps_or_adds_dims(item)]
    if numbers[-1] - numbers[0] >= len(numbers):
        raise Error("NumPy would move the dims of this subscript's array; use two subscripts")

    indices, items[at] = items[at], slice(None)
    if any(item is Ellipsis for item in items[:at]):
        axis = -sum(map(_keeps_or_adds_dims, items[at:]))
    else:
        axis = sum(map(_keeps_or_adds_dims, items[:at]))
    if not all(item is Ellipsis or _is_all(item) for item in items) or len(items) > at + 1:
        x = _sliced(x, items)
    return x._node("Gather", {"axis": axis}, params=x, indices=_positions(indices, x, axis))


def _as_item(item: Any) -> Any:
    if _keeps_or_adds_dims(item):
        return item
    if not isinstance(item := stacked(item), Value):
        item = to_array(item, "int64" if isinstance(item, list) and not item else None)
    if "int" not in str(item.dtype) and (item.dtype != "bool" or item.shape == ()):
        raise Error(f"a subscript of {item.dtype} is neither integers nor a mask")
    return item.item() if isinstance(item, np.ndarray) and item.ndim == 0 else item


def _is_array(item: Any) -> bool:
    return isinstance(item, Value | np.ndarray) and item.shape != ()


def _keeps_or_adds_dims(item: Any) -> bool:
    return item is None or item is Ellipsis or isinstance(item, slice)


def _is_all(item: Any) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _positions(indices: Any, x: Value, axis: int) -> Value:
    if not isinstance(indices, Value):
        indices = x.graph.constant(indices)
    if indices.dtype != "bool":
        indices = _as_int64(indices)
        wrapped = indices + x.size(axis)
        counts_back = (indices < 0) & (wrapped >= 0)  # A refusal shows the index as it was given.
        positions: Value = x._node("Select", condition=counts_back, x=wrapped, y=indices)
        return positions
    if indices.shape is None or len(indices.shape) != 1:
        raise Error(f"the mask {indices!r} must be declared a vector")
    message: dict[str, object] = {"message": "the mask differs in length from its axis"}
    mask = x._node("Assert", message, condition=indices.size(0) == x.size(axis), x=indices)
    return x._node("NonZero", x=mask)[:, 0]


def _as_int64(number: Any) -> Any:
    if not isinstance(number, Value):
        return max(min(operator.index(number), 2**63 - 1), -(2**63))
    if "int" not in number.dtype:
        raise Error(f"the bound {number!r} of a slice is not an integer")
    return number if number.dtype == "int64" else number._node("Cast", {"dtype": "int64"}, x=number)


def _sliced(x: Value, items: list[Any]) -> Value:
    masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    bounds: dict[str, list[Any]] = {"begin": [], "end": [], "strides": []}
    for position, item in enumerate(items):
        span = item if isinstance(item, slice) else slice(0, 0)
        if item is None or item is Ellipsis:
            masks["new_axis" if item is None else "ellipsis"] |= 1 << position
        elif not isinstance(item, slice):
            masks["shrink_axis"] |= 1 << position
            span = slice(item, item)
        for name, bound in (("begin", span.start), ("end", span.stop)):
            masks[name] |= (bound is None) << position
            bounds[name].append(0 if bound is None else _as_int64(bound))
        bounds["strides"].append(1 if span.step is None else _as_int64(span.step))
    return x._node(
        "StridedSlice", {f"{name}_mask": bits for name, bits in masks.items()}, x=x, **bounds
    )
