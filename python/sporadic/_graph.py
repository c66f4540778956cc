"""Building, loading and saving graphs."""

import operator
import os
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike, DTypeLike

from sporadic import _core
from sporadic._arrays import Array, dtype_name
from sporadic._attributes import typed_attrs
from sporadic._error import ArgumentError, Error, public
from sporadic._groups import bind
from sporadic._operands import to_arguments
from sporadic._outputs import Outputs, as_operand
from sporadic._registry import find_operator
from sporadic._sparse import Coo, Csr
from sporadic._tensors import to_tensor
from sporadic._value import GONE, Value

if TYPE_CHECKING:
    from sporadic._core import _Address, _Facts

AnyValue: TypeAlias = Value | Coo[Value] | Csr[Value]
_Shape: TypeAlias = Sequence[int | None] | None

_PICKLED_GRAPH = "graph.json"
_NO_LIMIT = 2**63 - 1


class Graph:
    """A computation: inputs, constants and variables, the nodes that use them, and named outputs.

    Each addition is checked and inferred at once. `str(graph)` shows all that inference knows.
    """

    def __init__(self) -> None:
        self._core = _core.Graph()
        self._known: weakref.WeakValueDictionary[_Address, Value] = weakref.WeakValueDictionary()
        self._building_body = threading.RLock()
        self._met_in_bodies: list[Value] | None = None  # While one is being built.

    @overload
    def input(
        self,
        name: str,
        dtype: DTypeLike,
        shape: _Shape = None,
        layout: Literal["dense"] = "dense",
        index_dtype: DTypeLike = "int32",
    ) -> Value: ...
    @overload
    def input(
        self, name: str, dtype: DTypeLike, shape: _Shape = None, *, layout: Literal["coo"]
    ) -> Coo[Value]: ...
    @overload
    def input(
        self,
        name: str,
        dtype: DTypeLike,
        shape: _Shape = None,
        *,
        layout: Literal["csr"],
        index_dtype: DTypeLike = "int32",
    ) -> Csr[Value]: ...
    @overload
    def input(
        self,
        name: str,
        dtype: DTypeLike,
        shape: _Shape = None,
        layout: str = "dense",
        index_dtype: DTypeLike = "int32",
    ) -> AnyValue: ...
    @public
    def input(
        self,
        name: str,
        dtype: DTypeLike,
        shape: _Shape = None,
        layout: str = "dense",
        index_dtype: DTypeLike = "int32",
    ) -> AnyValue:
        """Declares what each run must be fed.

        In `shape`, None or -1 is any size; without one the input takes any rank. `layout` is
        "dense", "coo" or "csr", and `index_dtype` is that of a CSR matrix's parts.
        """
        dims = as_dims(shape, f'input "{name}"')
        return self._whole(
            self._core.add_input(name, layout, dtype_name(dtype), dims, dtype_name(index_dtype))
        )

    @overload
    def constant(self, value: Coo[Any], name: str = "") -> Coo[Value]: ...
    @overload
    def constant(self, value: Csr[Any], name: str = "") -> Csr[Value]: ...
    @overload
    def constant(self, value: ArrayLike, name: str = "") -> Value: ...
    @overload
    def constant(self, value: object, name: str = "") -> AnyValue: ...
    @public
    def constant(self, value: object, name: str = "") -> AnyValue:
        """Adds a copy of a dense or sparse tensor. Python's own numbers get NumPy's dtypes."""
        tensor = to_tensor(value, f'constant "{name}"' if name else "constant")
        return self._whole(self._core.add_constant(name, tensor))

    @overload
    def variable(self, name: str, value: Coo[Any]) -> Coo[Value]: ...
    @overload
    def variable(self, name: str, value: Csr[Any]) -> Csr[Value]: ...
    @overload
    def variable(self, name: str, value: ArrayLike) -> Value: ...
    @overload
    def variable(self, name: str, value: object) -> AnyValue: ...
    @public
    def variable(self, name: str, value: object) -> AnyValue:
        """Adds a tensor that lasts between runs. Each session starts with a copy of `value`."""
        return self._whole(self._core.add_variable(name, to_tensor(value, f'variable "{name}"')))

    @public
    def apply(
        self,
        op: str,
        inputs: Mapping[str, object],
        attrs: Mapping[str, object] | None = None,
        *,
        name: str = "",
        device: str = "",
    ) -> dict[str, Value | list[Value]]:
        """Adds a node of the operator `op`, and returns its outputs by their declared names.

        Inputs that are not `Value`s become constants. A sparse value goes whole under the name of
        its group, and an optional input may be absent or None. The functions of `sporadic.ops` are
        the short form of this.
        """
        declared = find_operator(op)
        if not isinstance(inputs, Mapping) or not isinstance(attrs or {}, Mapping):
            raise ArgumentError(f"{op}: inputs and attrs must be mappings, by their names")
        settings = typed_attrs(declared, attrs or {})
        given = to_arguments(declared, bind(declared, (), inputs))
        arguments = zip(declared.inputs, given, strict=True)
        addresses = [
            [self._address(self._as_value(tensor), f"{op}: {operand.name}") for tensor in tensors]
            for operand, tensors in arguments
        ]
        outputs = map(self._values, self._core.add_node(op, addresses, settings, name, device))
        return {
            operand.name: values if operand.list else values[0]
            for operand, values in zip(declared.outputs, outputs, strict=True)
        }

    @public
    def output(self, name: str, value: AnyValue | Outputs) -> None:
        """Makes `value` a result of each run."""
        value = as_operand(value)
        parts: list[object] = list(value) if isinstance(value, Coo | Csr) else [value]
        if isinstance(value, Csr) and value.batch_pointers is None:
            parts.pop()
        if any(isinstance(part, Value) for part in parts):  # A sparse result may keep an array.
            parts = [part if isinstance(part, Value) else self.constant(part) for part in parts]
        self._core.add_output(name, [self._address(part, f'output "{name}"') for part in parts])

    @property
    def inputs(self) -> dict[str, AnyValue]:
        """What a run must be fed, in order."""
        return {name: self._whole(facts) for name, facts in self._core.inputs()}

    @property
    def variables(self) -> dict[str, AnyValue]:
        """What lasts between runs, in order, including what optimisers keep."""
        return {name: self._whole(facts) for name, facts in self._core.variables()}

    @property
    def outputs(self) -> dict[str, AnyValue]:
        """What a run returns, in order."""
        return {name: self._whole(facts) for name, facts in self._core.outputs()}

    @public
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file with all the weights, if `path` ends in ".sporadic".

        Any other path gets graph JSON. Large tensors then go beside it, in files that are named
        after it and that no later save deletes.
        """
        self._core.save(path)

    def __str__(self) -> str:
        return self._core.text()

    # A pickle is stored data, so it holds the files of `save`, which every later release reads.
    def __getstate__(self) -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, _PICKLED_GRAPH))
            return {file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())}

    def __setstate__(self, files: dict[str, bytes]) -> None:
        Graph.__init__(self)
        with tempfile.TemporaryDirectory() as folder:
            for name, contents in files.items():
                Path(folder, Path(name).name).write_bytes(contents)
            self._core = load(Path(folder, _PICKLED_GRAPH), node_limit=None)._core

    def _as_value(self, tensor: Value | Array) -> Value:
        return tensor if isinstance(tensor, Value) else self.constant(tensor)

    def _address(self, value: object, place: str) -> "_Address":
        if not isinstance(value, Value):
            raise Error(f"{place} is of type {type(value).__name__}; expected a Value")
        if value.graph is not self:
            raise Error(f"{place} belongs to another graph")
        if value._address == GONE:
            raise Error(f"{place} was made within a body, and cannot be used outside it")
        return value._address

    def _values(self, facts: "_Facts") -> list[Value]:
        values = [
            self._known.setdefault(address, Value(self, name, dtype, _known_dims(dims), address))
            for address, name, dtype, dims in facts
        ]
        if self._met_in_bodies is not None:
            self._met_in_bodies += values
        return values

    def _whole(self, facts: "_Facts") -> AnyValue:
        parts = self._values(facts)
        if len(parts) == 1:
            return parts[0]
        return Coo(*parts) if len(parts) == len(Coo._fields) else Csr(*parts)


@public
def load(
    path: str | os.PathLike[str],
    *,
    memory_limit: int | None = None,
    node_limit: int | None = 1_000_000,
    nesting_limit: int = 128,
    map: bool = False,
) -> Graph:
    """Reads a .sporadic model, or graph JSON with the tensor files that it refers to.

    It refuses saved weights that are damaged, tensors that take over `memory_limit` bytes in all,
    and more nodes or deeper JSON than the other limits allow.

    With `map`, large tensors stay in the file, and processes share them. The file may then be
    replaced, as a save does, but must not be changed in place.
    """
    graph = Graph()
    limits = as_limit(memory_limit), as_limit(node_limit), as_limit(nesting_limit)
    graph._core = _core.load_graph(path, *limits, bool(map))
    return graph


def as_dims(shape: _Shape, place: str) -> list[int] | None:
    dims = None if shape is None else [-1 if n is None else operator.index(n) for n in shape]
    if any(abs(dim) >= 2**63 for dim in dims or ()):
        raise Error(f"{place}: the shape {dims} has a dim beyond int64")
    return dims


def as_limit(given: int | None) -> int:
    """None, like any number beyond int64, is no limit."""
    return _NO_LIMIT if given is None else max(min(operator.index(given), _NO_LIMIT), -_NO_LIMIT)


def _known_dims(dims: list[int] | None) -> tuple[int | None, ...] | None:
    return None if dims is None else tuple(None if dim < 0 else dim for dim in dims)
