"""The result of an operator that has several outputs."""

from typing import Any

from sporadic._error import Error
from sporadic._patterns import pattern_at_start
from sporadic._registry import Operand, find_operator
from sporadic._sparse import Coo, Csr, group_of_tensors


@group_of_tensors
class Outputs(tuple[Any, ...]):
    """The outputs of an operator that has several, in order, and as attributes of their names."""

    _operator: str

    def __getattr__(self, name: str) -> Any:
        names = [] if name.startswith("_") else [output.name for output in self._declared()]
        if name not in names:
            raise AttributeError(f"no output is named {name}; there are {', '.join(names)}")
        return self[names.index(name)]

    def to_sparse(self) -> Coo[Any] | Csr[Any]:
        """Returns the sparse tensor whose parts are the first outputs."""
        pattern = pattern_at_start(self._declared())
        if pattern is None or "values" not in pattern.parts:
            raise Error(f"the outputs of {self._operator} are not a whole sparse tensor")
        return pattern.join(self)

    def __repr__(self) -> str:
        pairs = zip(self._declared(), self, strict=True)
        return f"Outputs({', '.join(f'{output.name}={value!r}' for output, value in pairs)})"

    def _declared(self) -> tuple[Operand, ...]:
        return find_operator(self._operator).outputs
