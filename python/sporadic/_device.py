"""The inputs that are fed in a GPU's memory."""

import sys
from typing import Any

from sporadic import _core
from sporadic._error import Error
from sporadic._foreign import is_torch, plain_torch
from sporadic._sparse import Coo, Csr
from sporadic._tensors import to_indices, to_tensor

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
        try:
            return _adopt(value, card, copies)
        except Error as error:
            raise error.at(place) from error.__cause__
    if not (isinstance(value, Coo | Csr) and any(_is_on_gpu(part) for part in value)):
        value = to_tensor(value, place, dtype, layout, index_dtype)
    if not isinstance(value, Coo | Csr):
        return _core.upload(value, card)

    parts: list[Any] = []
    for name, part in zip(value._fields, value, strict=True):
        where = f"{place}: {name}"
        if name == "values":
            parts.append(on_card(part, where, card, copies, dtype, None, None))
        elif part is None and name == "batch_pointers":
            parts.append(None)
        else:
            home = None if name in _HOST_PARTS else card
            parts.append(_indices(part, where, home, copies, index_dtype or "int64"))
    return type(value)(*parts)


def _indices(part: Any, place: str, card: str | None, copies: bool, dtype: str) -> Any:
    """Without a card, they belong on the host."""
    try:
        if card is None or not _is_on_gpu(part):
            on_host = to_indices(part, dtype)
            return on_host if card is None else _core.upload(on_host, card)
        there = _adopt(part, card, copies)
        if there.dtype != dtype:
            raise Error(
                f"got {there.dtype} on the GPU, where it is not converted; expected {dtype}"
            )
        return there
    except Error as error:
        raise error.at(place) from error.__cause__


def _is_on_gpu(value: Any) -> bool:
    if is_torch(value):
        return bool(value.is_cuda)
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _DLPACK_CUDA


def _adopt(value: Any, card: str, copies: bool) -> _core.DeviceArray:
    if not is_torch(value):
        return _core.adopt(value.__dlpack__(stream=_DEFAULT_STREAM), card, copies)
    if not str(value.layout).endswith("strided"):
        raise Error("a sparse tensor on the GPU goes as a Coo or a Csr of its parts")
    return _core.adopt(_capsule_of_torch(plain_torch(value).contiguous()), card, copies)


def _capsule_of_torch(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if torch.cuda.current_stream(tensor.get_device()).cuda_stream == 0:
        # Nothing need wait, and `__dlpack__` takes as long to find that out as a small run does.
        return torch.utils.dlpack.to_dlpack(tensor)
    with torch.cuda.device(tensor.device):  # It exports only from its current card.
        return tensor.__dlpack__(stream=_DEFAULT_STREAM)
