"""The results of operators, and the sparse tensors that they stand for."""

import weakref
from collections.abc import Mapping
from typing import Any

from sporadic._error import Error
from sporadic._registry import Operand, find_operator, sparse_groups
from sporadic._sparse import LAYOUTS, group_of_tensors

# By the id of an array or a Value that is the new values of a sparse tensor: its other parts.
_patterns: dict[int, Any] = {}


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
        whole = self._joined() if names else None
        if isinstance(whole, tuple) and name in (*whole._fields, "to_scipy"):  # type: ignore[attr-defined]
            return getattr(whole, name)
        raise AttributeError(f"no output is named {name}; there are {', '.join(names)}")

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


def remember_pattern(values: object, layout: str, others: Mapping[str, Any]) -> None:
    """Lets `values`, which stays a plain array or Value, stand for a sparse tensor too."""
    _patterns[id(values)] = LAYOUTS[layout](**dict.fromkeys(LAYOUTS[layout]._fields) | dict(others))
    weakref.finalize(values, _patterns.pop, id(values), None)


def as_operand(value: Any) -> Any:
    """What an `Outputs` stands for. Anything else stays as it is."""
    if not isinstance(value, Outputs):
        return value
    whole = value._joined()
    return value[0] if whole is None else whole


def sparse_form(value: Any) -> Any:
    """The same where a sparse tensor is wanted, for which its new values stand too."""
    value = as_operand(value)
    pattern = _patterns.get(id(value))
    return value if pattern is None else pattern._replace(values=value)
