"""A tensor of a graph."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from sporadic._error import ArgumentError, Error, public

if TYPE_CHECKING:
    from sporadic._graph import Graph

# The address of a value that was made for a body which has ended. Its own may be given out again.
GONE = ("", 0, 0)


def _binary(op: str, is_reflected: bool = False) -> Any:
    def method(value: "Value", other: object) -> Any:
        if other is None:
            return NotImplemented
        if op == "Div" and "int" in value.dtype:
            raise Error(f"/ would round {value!r}; use //, or ops.Cast it to a float first")
        x, y = (other, value) if is_reflected else (value, other)
        return value._node(op, x=x, y=y)

    return method


def _both_ways(op: str) -> tuple[Any, Any]:
    return _binary(op), _binary(op, is_reflected=True)


@dataclass(frozen=True, repr=False, eq=False)
class Value:
    """One tensor of a graph, with what inference knows of it. Only a `Graph` makes these.

    Python's operators and subscripts add nodes, as `ops.Add`, `ops.Equal` or `ops.StridedSlice`
    would. Each tensor has one object, so `is` tells whether two are the same, and they serve as
    keys.
    """

    graph: "Graph"
    name: str
    """The reference that a graph file would use, such as "h" or "adj.indptr"."""
    dtype: str
    shape: tuple[int | None, ...] | None
    """None for a dim, or for the whole, that is not known before a run."""
    _address: tuple[str, int, int]

    __add__, __radd__ = _both_ways("Add")
    __sub__, __rsub__ = _both_ways("Sub")
    __mul__, __rmul__ = _both_ways("Mul")
    __truediv__, __rtruediv__ = _both_ways("Div")
    __floordiv__, __rfloordiv__ = _both_ways("FloorDiv")
    __mod__, __rmod__ = _both_ways("FloorMod")
    __pow__, __rpow__ = _both_ways("Pow")
    __and__, __rand__ = _both_ways("LogicalAnd")
    __or__, __ror__ = _both_ways("LogicalOr")
    __eq__ = _binary("Equal")
    __ne__ = _binary("NotEqual")
    __lt__ = _binary("Less")
    __le__ = _binary("LessEqual")
    __gt__ = _binary("Greater")
    __ge__ = _binary("GreaterEqual")
    __hash__ = object.__hash__
    __array_ufunc__ = None  # An array on the left leaves the operation to us.
    __array_priority__ = 100  # And so does a SciPy matrix.

    def __neg__(self) -> "Value":
        return self._node("Neg", x=self)

    def __abs__(self) -> "Value":
        return self._node("Abs", x=self)

    def __invert__(self) -> "Value":
        return self._node("LogicalNot", x=self)

    def __xor__(self, other: object) -> "Value":
        either: Value = (self | other) & ~(self & other)
        return either

    __rxor__ = __xor__

    def __matmul__(self, other: object) -> Any:
        from sporadic._products import multiply

        return multiply(self, other)

    def __rmatmul__(self, other: object) -> Any:
        from sporadic._products import multiply

        return multiply(other, self)

    @public
    def __getitem__(self, key: object) -> "Value":
        from sporadic._subscripts import subscript

        return subscript(self, key)

    @public
    def size(self, axis: int) -> "Value":
        """Returns a dim as an int64 scalar of the graph, so it need not be known before a run."""
        axis = operator.index(axis)
        if self.shape is not None:
            if not -len(self.shape) <= axis < len(self.shape):
                raise Error(f"{self!r} has no axis {axis}")
            if (dim := self.shape[axis]) is not None:
                return self.graph.constant(dim)
        return self._node("TensorShape", x=self)[axis]

    def __iter__(self) -> NoReturn:
        raise ArgumentError(f"{self!r} cannot be unpacked; take its rows by subscripts")

    def __bool__(self) -> NoReturn:
        raise ArgumentError(
            f"{self!r} is neither true nor false before a run; use ops.Select to choose by it, "
            "& to combine conditions, or `is` to tell values apart"
        )

    def __repr__(self) -> str:
        dims = ["..."] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        return f"<Value {self.name}: {self.dtype}[{', '.join(dims)}]>"

    def _node(
        self, op: str, attrs: dict[str, object] | None = None, /, **inputs: object
    ) -> "Value":
        (output,) = self.graph.apply(op, inputs, attrs).values()
        assert isinstance(output, Value)
        return output
