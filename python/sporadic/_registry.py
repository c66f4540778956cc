"""The declarations of the operators, as the library has them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sporadic import _core


@dataclass(frozen=True)
class Operand:
    """An input or an output of an operator."""

    name: str
    list: bool
    """Whether it is a list of tensors."""
    dtypes: tuple[str, ...]
    type_variable: str
    """Unless it is empty, the operands that have the same one share a dtype."""
    description: str
    resource: bool = False
    """Whether it names a variable."""
    optional: bool = False
    """Whether a call may leave it out."""
    group: str = ""
    """The name of the sparse or ragged value that it is a part of, if any."""
    layout: str = ""
    """That value's: "coo", "csr" or "ragged"."""
    part: str = ""
    """A member of `Coo` or `Csr`; if ragged, "values" or "row_splits"."""


@dataclass(frozen=True)
class Attribute:
    """A setting of an operator, fixed when a node is added."""

    name: str
    type: str
    """Such as "int" or "list of string"."""
    default: Any
    """None if it has none."""
    required: bool


@dataclass(frozen=True)
class Operator:
    """All that is declared of an operator."""

    name: str
    summary: str
    details: str
    differences: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    attrs: tuple[Attribute, ...]
    stateful: bool


def sparse_groups(operands: Sequence[Operand]) -> dict[str, list[Operand]]:
    """The parts of each COO and CSR value. Python has no type for a whole ragged one."""
    groups: dict[str, list[Operand]] = {}
    for operand in operands:
        if operand.layout in ("coo", "csr"):
            groups.setdefault(operand.group, []).append(operand)
    return groups


@functools.cache
def find_operator(name: str) -> Operator:
    fields = _core.describe_operator(name)
    for key, kind in (("inputs", Operand), ("outputs", Operand), ("attrs", Attribute)):
        fields[key] = tuple(kind(**member) for member in fields[key])
    return Operator(**fields)


def operators() -> dict[str, Operator]:
    """Returns the declaration of every operator, those of loaded plugins too, in order of name."""
    return {name: find_operator(name) for name in _core.operator_names()}
