"""The results of operators, and the sparse tensors that they stand for."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from sporadic._error import Error
from sporadic._registry import Operand, find_operator, sparse_groups
from sporadic._sparse import LAYOUTS, Coo, Csr, group_of_tensors
from sporadic._value import Value

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")


def _computing_as_operand(group: Any) -> Any:
    """A tuple would join or repeat its elements."""

    def forward(name: str, is_reflected: bool = False) -> None:
        def method(own: object, *others: object) -> Any:
            operands = [as_operand(operand) for operand in (own, *others)]
            return getattr(operator, name)(*(operands[::-1] if is_reflected else operands))

        setattr(group, f"__r{name}__" if is_reflected else f"__{name}__", method)

    for name in (*_ARITHMETIC, "neg", "abs", "lt", "le", "gt", "ge"):
        forward(name)
    for name in _ARITHMETIC:
        forward(name, is_reflected=True)
    return group


@_computing_as_operand
@group_of_tensors
class Outputs(tuple[Any, ...]):
    """The outputs of an operator that has several, in order, and as attributes of their names.

    As an operand, it stands for the sparse tensor among them, or else for the first.
    """

    _operator: str
    _kept: Mapping[str, Any] = {}  # The parts that the sparse result has from an input.

    def __getattr__(self, name: str) -> Any:
        names = [] if name.startswith("_") else [output.name for output in self._declared()]
        if name in names:
            return self[names.index(name)]
        if names and hasattr(operand := as_operand(self), name):
            return getattr(operand, name)
        raise AttributeError(f"no output is named {name}; there are {', '.join(names)}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if not isinstance(operand := as_operand(self), np.ndarray):
            raise TypeError(f"the outputs of {self._operator} are not one array")
        return np.array(operand, dtype, copy=copy)

    def to_sparse(self) -> Any:
        """Returns the `Coo` or `Csr` whose parts are among the outputs; of lists, a list."""
        whole = self._joined()
        if whole is None:
            raise Error(f"the outputs of {self._operator} are not a whole sparse tensor")
        return whole

    def __repr__(self) -> str:
        pairs = zip(self._declared(), self, strict=True)
        return f"Outputs({', '.join(f'{output.name}={value!r}' for output, value in pairs)})"

    def _declared(self) -> tuple[Operand, ...]:
        return find_operator(self._operator).outputs

    def _joined(self) -> Any:
        by_name = dict(zip((output.name for output in self._declared()), self, strict=True))
        for parts in sparse_groups(self._declared()).values():
            whole = LAYOUTS[parts[0].layout]
            members = {**self._kept, **{part.part: by_name[part.name] for part in parts}}
            if not members.keys() >= set(whole._fields) - set(whole._field_defaults):
                continue
            if not parts[0].list:
                return whole(**members)
            return [
                whole(**dict(zip(members, tensors, strict=True)))
                for tensors in zip(*members.values(), strict=True)
            ]
        return None


class NewValues(np.ndarray[Any, Any]):
    """The array of a sparse result's values. What is computed from it is a plain array."""

    _pattern: Any = None  # The other parts.

    def to_sparse(self) -> Any:
        """Returns the `Coo` or `Csr` with these values."""
        if self._pattern is None:
            raise Error("this array is only a part of a sparse result's values")
        return sparse_form(self)

    def to_scipy(self) -> Any:
        """Returns the same for SciPy."""
        return self.to_sparse().to_scipy()

    def __matmul__(self, other: Any) -> Any:
        is_vector = not isinstance(sparse_form(other), Coo | Csr) and np.ndim(other) == 1
        return (
            np.asarray(self) if is_vector or self._pattern is None else self.to_sparse()
        ) @ other

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def with_pattern(values: Any, layout: str, others: Mapping[str, Any]) -> Any:
    """The array or Value `values`, which then also stands for a sparse tensor with those parts."""
    if isinstance(values, np.ndarray):
        values = values.view(NewValues)
    pattern = LAYOUTS[layout](**dict.fromkeys(LAYOUTS[layout]._fields) | dict(others))
    object.__setattr__(values, "_pattern", pattern)
    return values


def as_operand(value: Any) -> Any:
    """What an `Outputs` stands for. Anything else stays as it is."""
    if not isinstance(value, Outputs):
        return value
    whole = value._joined()
    return value[0] if whole is None else whole


def sparse_form(value: Any) -> Any:
    """The same where a sparse tensor is wanted, for which its new values stand too."""
    value = as_operand(value)
    pattern = value._pattern if isinstance(value, NewValues | Value) else None
    if pattern is None:
        return value
    return pattern._replace(values=value if isinstance(value, Value) else np.asarray(value))
