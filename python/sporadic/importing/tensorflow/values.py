"""What the importer knows of TensorFlow's values, beyond their dtypes and shapes."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field

from sporadic.importing.nodes import Tensor


class Opaque(enum.Enum):
    """The nodes of values that no graph can hold."""

    RESOURCE = enum.auto()  # A variable or table, by attrs["handle"].
    MATRIX = enum.auto()  # A CSR matrix. The inputs are its five parts.
    UNKNOWN = enum.auto()  # An argument of a function that a refused node calls.


@dataclass(frozen=True)
class Origin:
    """What TensorFlow's graph optimiser sees of a tensor."""

    op_type: str = ""
    inputs: Sequence[Tensor] = field(default=(), repr=False)
    is_literal: bool = False  # It folds to a constant there, as variables and captures do not.
    is_shared: bool = False  # Several ops read it.


def seen(x: Tensor) -> Origin:
    return x.origin or Origin()
