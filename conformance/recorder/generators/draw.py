"""The random parts that the generators are made of, and the table of generators."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..cases import Value
from ..tensor import COMPLEX, FLOATS, INTEGERS, Array, Tensor, float_limits

T = TypeVar("T")

WORDS = [b"", b"a", b"ab", b"b", b"B", b"-8", b"a\0", b"sparse", "größe".encode(), b"\xff\xfe"]


class Draw:
    """One case in the making. `dtype` is that of its values, and `attrs` collects attributes."""

    def __init__(self, random: np.random.Generator, op: str, dtype: str) -> None:
        self.random, self.op, self.dtype = random, op, dtype
        self.attrs: dict[str, Any] = {}
        # Peers often want one dtype for all indices, so most cases have that.
        self._index_dtypes = self.pick([["int32"], ["int64"], ["int32", "int64"]])
        self._empty = 0.3 if self.chance(0.25) else 0
        self._non_finite = 0.15 if self.chance(0.15) else 0

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return int(self.random.integers(low, high, endpoint=True))

    def size(self, largest: int = 4) -> int:
        return 0 if self.chance(self._empty) else self.between(min(1, largest), largest)

    def shape(self, lowest_rank: int, highest_rank: int, largest: int = 4) -> list[int]:
        return [self.size(largest) for _ in range(self.between(lowest_rank, highest_rank))]

    def broadcasting_to(self, shape: Sequence[int]) -> list[int]:
        if self.chance(0.4):
            return list(shape)
        return [1 if self.chance(0.3) else dim for dim in shape[self.between(0, len(shape)) :]]

    def attr(self, name: str, options: Sequence[T], default: T | None = None) -> T:
        """Picks an attribute. If that is its default, it may be left out."""
        value = self.pick(options)
        if value != default or self.chance():
            self.attrs[name] = value
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        return self.attr(name, [False, True], default)

    def axis(self, rank: int, default: int) -> int:
        """Picks the attribute, which may count from the end. Returns it counted from the start."""
        return self.attr("axis", range(-rank, rank), default) % rank

    def axes(self, candidates: Sequence[int], rank: int) -> None:
        """Sets `axis` to some of the candidates in any order, or leaves it out."""
        if self.chance(0.8):
            chosen = self.random.permutation(candidates)[: self.between(0, len(candidates))]
            self.attrs["axis"] = [int(axis) - self.pick([0, rank]) for axis in chosen]

    def index_dtype(self) -> str:
        return self.pick(self._index_dtypes)

    def index(self, elements: ArrayLike) -> Tensor:
        return Tensor.of(self.index_dtype(), elements)

    def values(self, *shape: int, dtype: str | None = None) -> Tensor:
        dtype = dtype or self.dtype
        elements: ArrayLike
        if dtype == "string":
            elements = np.array(WORDS, object)[self.random.integers(len(WORDS), size=shape), ...]
        elif dtype in INTEGERS:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            if self.chance(0.75):
                low, high = max(low, -9), 9
            elements = self.random.integers(low, high, shape, np.dtype(dtype), endpoint=True)
        elif dtype in FLOATS:
            # Quarters keep the sums of 16-bit floats nearly exact, in whatever order they run.
            steps = 4 if dtype.endswith("16") else 100
            finite = self.random.integers(-3 * steps, 3 * steps, shape) / steps
            special = self.random.choice([math.nan, math.inf, -math.inf, 0.0, -0.0], shape)
            elements = np.where(self.random.random(shape) < self._non_finite, special, finite)
        elif dtype in COMPLEX:
            real, imaginary = self.random.integers(-30, 30, (2, *shape)) / 10
            elements = real + 1j * imaginary
        else:
            elements = self.random.random(shape) < 0.5
        return Tensor.of(dtype, elements)

    def extremes(self, *shape: int) -> Tensor:
        """Values, among which there are often those that a dtype's arithmetic gets wrong."""
        array = self.values(*shape).array
        if self.dtype in INTEGERS:
            low, high = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
            options: list[float] = [low, low + 1, max(low, -1), 0, 1, high - 1, high]
        elif self.dtype in FLOATS:
            normal, largest = float_limits(self.dtype)
            smallest = normal / 8 if self.chance(0.2) else normal
            # Ties, then where a sigmoid saturates and an exponential overflows, in each dtype.
            options = [0.5, 1.5, 2.5, 10, 17, 40, 88, 104, 709, 750]
            options += [0.0, smallest, 1e-4, 1, largest, math.inf, math.nan]
            options += [-number for number in options]
        else:
            return Tensor.of(self.dtype, array)
        special = np.array(options, array.dtype)[self.random.integers(len(options), size=shape)]
        share = self.pick([0, 0.3, 0.8])
        return Tensor.of(self.dtype, np.where(self.random.random(shape) < share, special, array))

    def divisors(self, *shape: int) -> Tensor:
        array = self.values(*shape).array
        return Tensor.of(self.dtype, np.where(array == 0, np.ones_like(array), array))

    def positions(self, shape: Sequence[int], canonical: bool = False, most: int = 8) -> Array:
        """Coordinates in a shape. Even unasked they are often canonical, or sorted by row."""
        count = self.size(most) if all(shape) else 0
        indices = self.random.integers(np.maximum(shape, 1), size=(count, len(shape)))
        if len(shape) and (canonical or self.chance(0.4)):
            return np.unique(indices, axis=0)
        return sorted_by_row(indices) if len(shape) > 1 and self.chance(0.3) else indices

    def ids(self, count: int, bound: int) -> Array:
        return self.random.integers(max(bound, 1), size=count)

    def coo(
        self, shape: Sequence[int], canonical: bool = False, index_dtype: str = "int64"
    ) -> list[Tensor]:
        indices = Tensor.of(index_dtype, self.positions(shape, canonical))
        return [indices, self.values(indices.shape[0]), Tensor.of(index_dtype, shape)]


def int64(elements: ArrayLike) -> Tensor:
    return Tensor.of("int64", elements)


def sorted_by_row(indices: Array) -> Array:
    """Sorted stably by all coordinates but the last."""
    return np.take(indices, np.lexsort(indices.T[-2::-1]), axis=0)


# Returns valid inputs in the order of the operator's signature. None leaves an optional one out.
Generator = Callable[[Draw], Sequence[Value | None]]
_Own = TypeVar("_Own", bound=Generator)
GENERATORS: dict[str, tuple[Generator, Sequence[str]]] = {}


def generates(ops: str, dtypes: Sequence[str]) -> Callable[[_Own], _Own]:
    def register(generator: _Own) -> _Own:
        for op in ops.split():
            GENERATORS[op] = (generator, dtypes)
        return generator

    return register
