"""Running graphs."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

from sporadic import _core
from sporadic._arrays import DTYPE_NAMES
from sporadic._graph import Graph, as_limit
from sporadic._sparse import Coo, Csr
from sporadic._tensors import Tensor, to_tensor
from sporadic._value import Value


class Session:
    """A graph, compiled once. Any number of threads may use it at once.

    `threads` may share large work; 0 is one for each core. With `fallback`, a node that has no
    kernel on `device` runs on the CPU. `optimize` folds constants, merges equal nodes and, with
    `fuse`, joins several into one. A run whose nodes need over `memory_limit` bytes at a time is
    refused. `str(session)` shows what runs where. Later changes to the graph do not reach the
    session.
    """

    def __init__(
        self,
        graph: Graph,
        device: str = "cpu",
        threads: int = 0,
        fallback: bool = True,
        optimize: bool = True,
        fuse: bool = True,
        memory_limit: int | None = None,
    ) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"expected a Graph, not {type(graph).__name__}; load() reads a file")
        self._core = _core.compile(
            graph._core,
            device,
            threads,
            bool(fallback),
            bool(optimize),
            bool(fuse),
            as_limit(memory_limit),
        )
        self._inputs = {name: _spec_of(value) for name, value in graph.inputs.items()}

    def run(self, inputs: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Takes each of the graph's inputs, and returns its outputs. Other threads run meanwhile.

        An output is an array, or a `Coo` or `Csr` of arrays. It is read-only if it shares its
        buffer with the session or with another output.
        """
        if inputs is None:
            inputs = {}
        outputs = self._core.run(inputs)
        if outputs is None:
            outputs = self._core.run(_prepare(inputs, "input", self._inputs))
            assert outputs is not None
        return outputs

    def state(self) -> dict[str, Any]:
        """Returns each variable, and each random stream under the name of its node.

        Later updates do not change what this returns.
        """
        return self._core.state()

    def set_state(self, values: Mapping[str, object]) -> None:
        """Sets the named parts of the state to copies: all of them or, if one is refused, none."""
        specs = {name: _spec_of(tensor) for name, tensor in self.state().items()}
        self._core.set_state(_prepare(values, "variable", specs))

    def save_state(self, path: str | os.PathLike[str]) -> None:
        """Writes the state as one .npz file, which `sporadic run --load-state` reads too."""
        self._core.save_state(path)

    def load_state(self, path: str | os.PathLike[str], *, memory_limit: int | None = None) -> None:
        """Sets the state from such a file, which must have all of it, in `memory_limit` bytes."""
        self._core.load_state(path, as_limit(memory_limit))

    def __str__(self) -> str:
        return self._core.text()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Session cannot be pickled; send its Graph, and compile that on arrival")


class _Spec(NamedTuple):
    dtype: str | None = None
    layout: str | None = None
    index_dtype: str | None = None


def _spec_of(whole: Any) -> _Spec:
    if isinstance(whole, Coo):
        return _Spec(_dtype_of(whole.values), "coo")
    if isinstance(whole, Csr):
        return _Spec(_dtype_of(whole.values), "csr", _dtype_of(whole.indptr))
    return _Spec(_dtype_of(whole))


def _dtype_of(part: Any) -> str:
    return part.dtype if isinstance(part, Value) else DTYPE_NAMES[part.dtype]


def _prepare(given: Mapping[str, object], role: str, specs: dict[str, _Spec]) -> dict[str, Tensor]:
    """An unknown name is left for the library to refuse."""
    if not isinstance(given, Mapping):
        raise TypeError(f"expected a mapping from names to tensors, not {type(given).__name__}")
    return {
        _printable(name): to_tensor(value, f'{role} "{name}"', *specs.get(name, ()))
        for name, value in given.items()
    }


def _printable(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return name.encode(errors="backslashreplace").decode()
