"""Tensors of every Sporadic dtype, and their JSON form."""

import base64
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

INDEX = ("int32", "int64")
SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
FIELD = ("float32", "float64", *COMPLEX)
REAL = INTEGERS + FLOATS
NUMERIC = REAL + COMPLEX
ALL = (*NUMERIC, "bool", "string")


@dataclass(frozen=True, eq=False)
class Tensor:
    """NumPy lacks two dtypes: bfloat16 is held as float32, and strings as `bytes` objects."""

    dtype: str
    array: Array

    @classmethod
    def of(cls, dtype: str, elements: ArrayLike) -> Self:
        storage = {"bfloat16": "float32", "string": "object"}.get(dtype, dtype)
        array = np.array(elements, dtype=storage, order="C")
        return cls(dtype, _round_to_bfloat16(array) if dtype == "bfloat16" else array)

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        dtype, data = json["dtype"], json["data"]
        if dtype not in ALL:
            raise ValueError(f"{dtype!r} is not a dtype")
        if "shape" in json:
            return cls.of(dtype, cls.of(dtype, _decode(dtype, data)).array.reshape(json["shape"]))
        return cls.of(dtype, _decode(dtype, data))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def to_json(self) -> dict[str, Any]:
        data = [_encode(self.dtype, element) for element in self.array.flat]
        return {"dtype": self.dtype, "shape": list(self.shape), "data": data}


def float_limits(dtype: str) -> tuple[float, float]:
    """The smallest normal number, and the largest."""
    if dtype == "bfloat16":
        return 2.0**-126, 2.0**128 - 2.0**120
    return float(np.finfo(dtype).smallest_normal), float(np.finfo(dtype).max)


def _round_to_bfloat16(array: Array) -> Array:
    bits = array.reshape(-1).view(np.uint32)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return np.where(np.isnan(array), array, nearest_even.view(np.float32).reshape(array.shape))


def _decode(dtype: str, data: Any) -> Any:
    if isinstance(data, list):
        if dtype in COMPLEX and data and not isinstance(data[0], list):
            real, imaginary = data
            return complex(float(real), float(imaginary))
        return [_decode(dtype, element) for element in data]
    if dtype == "string":
        return data.encode() if isinstance(data, str) else base64.b64decode(data["base64"])
    if dtype in INTEGERS:
        if data != int(data) or not np.iinfo(dtype).min <= data <= np.iinfo(dtype).max:
            raise ValueError(f"{data} does not fit {dtype}")
        return int(data)
    return data if dtype == "bool" else float(data)


def _encode(dtype: str, element: Any) -> Any:
    if dtype == "string":
        try:
            return element.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(element).decode()}
    if dtype in COMPLEX:
        return [_encode_float(element.real), _encode_float(element.imag)]
    return _encode_float(element) if dtype in FLOATS else element.item()


def _encode_float(number: np.floating[Any]) -> float | str:
    # NumPy prints the fewest digits that identify a number within its own dtype.
    return float(str(number)) if math.isfinite(number) else str(number)
