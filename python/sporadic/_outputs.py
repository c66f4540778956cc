"""The result of an operator that has several outputs."""

from typing import Any

from sporadic._groups import join
from sporadic._registry import Operand, find_operator
from sporadic._sparse import group_of_tensors


@group_of_tensors
class Outputs(tuple[Any, ...]):
    """The outputs of an operator that has several, in order, and as attributes of their names."""

    _operator: str

    def __getattr__(self, name: str) -> Any:
        names = [] if name.startswith("_") else [output.name for output in self._declared()]
        if name not in names:
            raise AttributeError(f"no output is named {name}; there are {', '.join(names)}")
        return self[names.index(name)]

    def to_sparse(self) -> Any:
        """Returns the `Coo` or `Csr` whose parts are among the outputs; of lists, a list."""
        return join(find_operator(self._operator), self)

    def __repr__(self) -> str:
        pairs = zip(self._declared(), self, strict=True)
        return f"Outputs({', '.join(f'{output.name}={value!r}' for output, value in pairs)})"

    def _declared(self) -> tuple[Operand, ...]:
        return find_operator(self._operator).outputs
