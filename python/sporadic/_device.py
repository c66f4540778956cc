"""The inputs that are fed in a GPU's memory."""

from typing import Any

from sporadic import _core
from sporadic._error import Error
from sporadic._foreign import is_torch, plain_torch
from sporadic._sparse import Coo, Csr
from sporadic._tensors import to_tensor

_DLPACK_CUDA = 2
_DEFAULT_STREAM = 1  # Our streams follow it, so the producer need only make it follow theirs.
_HOST_PARTS = ("dense_shape", "batch_pointers")


def on_card(
    value: Any,
    place: str,
    card: str,
    copies: bool,
    dtype: str | None,
    layout: str | None,
    index_dtype: str | None,
) -> Any:
    """`value` as a `DeviceArray`, or a `Coo` or `Csr` of those. What the host has is uploaded."""
    if _is_on_gpu(value):
        return _adopt(value, place, card, copies)
    if not (isinstance(value, Coo | Csr) and any(_is_on_gpu(part) for part in value)):
        value = to_tensor(value, place, dtype, layout, index_dtype)
    if not isinstance(value, Coo | Csr):
        return _core.upload(value, card)

    parts: list[Any] = []
    for name, part in zip(value._fields, value, strict=True):
        own, where = dtype if name == "values" else index_dtype or "int64", f"{place}: {name}"
        if name not in _HOST_PARTS:
            parts.append(on_card(part, where, card, copies, own, None, None))
        else:
            parts.append(None if part is None else to_tensor(part, where, own))
    return type(value)(*parts)


def _is_on_gpu(value: Any) -> bool:
    if is_torch(value):
        return bool(value.is_cuda)
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _DLPACK_CUDA


def _adopt(value: Any, place: str, card: str, copies: bool) -> _core.DeviceArray:
    try:
        if is_torch(value):
            if not str(value.layout).endswith("strided"):
                raise Error("a sparse tensor on the GPU goes as a Coo or a Csr of its parts")
            value = plain_torch(value).contiguous()
        return _core.adopt(value.__dlpack__(stream=_DEFAULT_STREAM), card, copies)
    except Error as error:
        raise error.at(place) from error.__cause__
