"""Dense data of any origin, as arrays that the extension can borrow."""

import contextlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sporadic import _core
from sporadic._error import Error
from sporadic._foreign import is_torch, plain_torch

Array: TypeAlias = NDArray[Any]

# NumPy computes `dtype.name` anew each time, in microseconds.
DTYPE_NAMES: dict[np.dtype[Any], str] = {
    np.dtype(object if name == "string" else name): name for name in _core.DTYPES
}
_SEQUENCES = (list, tuple, range)
_LITERALS = (*_SEQUENCES, int, float, complex, str, bytes)
_TEXT_KINDS = "OSTU"
_MOST_DIMS = 64


def dtype_name(dtype: DTypeLike) -> str:
    """Our name for a NumPy dtype or type. A name is left for the library to judge."""
    if isinstance(dtype, str):
        return dtype
    if not isinstance(dtype, np.dtype | type):
        raise Error(f'{dtype!r} is not a dtype; expected a name such as "float32"')
    parsed = np.dtype(dtype)
    return "string" if parsed.kind in _TEXT_KINDS else parsed.name


def is_literal(value: object) -> bool:
    """Whether this is a Python scalar or sequence, which has no dtype of its own."""
    return isinstance(value, _LITERALS) and not isinstance(value, np.generic)


def to_array(value: Any, dtype: str | None = None) -> Array:
    """A view of `value` if its memory allows. Only a literal takes on `dtype`."""
    if type(value) is not np.ndarray:
        if is_literal(value):
            literal = _from_literal(value)
            return literal if dtype is None else cast(literal, dtype)
        value = _view(value)
    array: Array = value
    if array.dtype not in DTYPE_NAMES:
        return array.astype(_nearest_dtype(array.dtype), order="C")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def cast(array: Array, dtype: str) -> Array:
    """Rounds to a float or complex dtype, and refuses any other change of a value."""
    if DTYPE_NAMES[array.dtype] == dtype:
        return array
    if array.dtype == np.int32 and dtype == "int64":
        return array.astype(np.int64)  # SciPy's indices: many, and in need of no check.
    return _core.convert(array, dtype)


def _nearest_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind in _TEXT_KINDS:
        return np.dtype(object)
    if not dtype.isnative and dtype.newbyteorder() in DTYPE_NAMES:
        return dtype.newbyteorder()
    raise Error(f"NumPy's {dtype} is not one of our dtypes")


def _view(value: Any) -> Array:
    if isinstance(value, np.ndarray | np.generic):
        if hasattr(value, "mask") and np.ma.is_masked(value):
            raise Error("the array has masked elements; give them a value with .filled()")
        return np.asarray(value)
    if is_torch(value):
        value = plain_torch(value)
    if type(value).__name__ == "PyCapsule":
        return _core.from_dlpack(value)
    if hasattr(value, "__dlpack__"):
        try:
            capsule = _export_dlpack(value)
        except Exception as refusal:  # Each framework has its own, such as for strings.
            if not hasattr(value, "__array__"):
                raise Error(f"the tensor has no DLPack form: {refusal}") from refusal
        else:
            return _core.from_dlpack(capsule)
    try:
        array = np.asarray(value)
    except Exception as refusal:
        raise Error(
            f"the {type(value).__name__} cannot be read as an array: {refusal}"
        ) from refusal
    if array.shape == () and array.dtype == object and array[()] is value:
        raise Error(f"got an object of type {type(value).__name__}; expected a dense tensor")
    return array


def _export_dlpack(tensor: Any) -> object:
    try:
        return tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # It predates versions.
        return tensor.__dlpack__()


def _from_literal(value: Any) -> Array:
    first = _first(value)
    if not is_torch(first) and not hasattr(first, "mask"):
        # A later element may be PyTorch's, but looking at each takes long.
        with contextlib.suppress(RuntimeError, TypeError):
            return _from_plain_literal(value, first)
    try:
        viewed = _viewed_leaves(value)
        return _from_plain_literal(viewed, _first(viewed))
    except (RuntimeError, TypeError) as refusal:
        raise Error(f"an element cannot be read as an array: {refusal}") from refusal


def _from_plain_literal(value: Any, first: Any) -> Array:
    # NumPy's own strings would lose trailing zero bytes, and turn numbers into text.
    is_text = isinstance(first, (str, bytes))
    try:
        array = np.array(value, dtype=object if is_text else None)
    except ValueError:
        raise Error("the nested lists differ in length, or mix numbers and text") from None
    kind = array.dtype.kind
    if kind in _TEXT_KINDS and not is_text:
        raise Error("the elements must all be numbers of up to 64 bits, or all be strings")
    if kind in "fc" and array.ndim > 0 and array.size > 0 and _may_hide_integers(array, first):
        array = _unrounded(array, np.array(value, dtype=object))
    return array if array.dtype in DTYPE_NAMES else to_array(array)


def _may_hide_integers(floats: Array, first: Any) -> bool:
    """NumPy makes float64 of integers beside a float, and of uint64 beside a signed integer."""
    if floats.real.dtype != np.float64 or (floats != np.trunc(floats.real)).any():
        return False
    return np.asarray(first).dtype.kind not in "fc" or bool(np.abs(floats).max() >= 2**53)


def _unrounded(floats: Array, given: Array) -> Array:
    """Integers, if all were given as such or if that is the only way to keep them."""
    numbers = [n.item() if hasattr(n, "item") else n for n in given.flat]
    has_floats = any(isinstance(n, float | complex) for n in numbers)
    if has_floats and numbers == floats.ravel().tolist():
        return floats
    numbers = [n.real for n in numbers]
    low, high = min(numbers), max(numbers)
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return np.array([int(n) for n in numbers], dtype).reshape(floats.shape)
    if has_floats:
        return floats
    raise Error(f"no integer dtype holds both {low} and {high}")


def _first(value: object) -> object:
    for _ in range(_MOST_DIMS):  # A list may hold itself.
        if not (isinstance(value, _SEQUENCES) and value):
            break
        value = value[0]
    return value


def _viewed_leaves(value: object) -> object:
    if isinstance(value, _SEQUENCES):
        return [_viewed_leaves(element) for element in value]
    return _view(value) if is_torch(value) or hasattr(value, "mask") else value
