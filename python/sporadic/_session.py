"""Running graphs."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

from sporadic import _core
from sporadic._arrow import ArrowTable, is_arrow
from sporadic._columns import Input
from sporadic._device import on_card
from sporadic._error import FOREIGN_REFUSALS, ArgumentError, Error, as_error, public
from sporadic._graph import Graph, as_limit
from sporadic._sparse import Coo, Csr
from sporadic._tables import read_columns
from sporadic._tensors import Tensor, to_tensor

_MAPPINGS = (dict, Mapping)  # The first is much faster to tell.


class Cancellation:
    """Stops the runs that are given it, from any thread."""

    def __init__(self) -> None:
        self._core = _core.StopSource()

    def cancel(self) -> None:
        """Makes those runs, and any later one that is given this, raise an `Error`."""
        self._core.request_stop()


class Session:
    """A graph, compiled once. Any number of threads may use it at once.

    `threads` may share large work; 0 is one for each usable core. With `fallback`, a node that has
    no kernel on `device` runs on the CPU. `optimize` folds constants, merges equal nodes and, with
    `fuse`, joins several into one. Beyond its constants and variables, the session holds at most
    `memory_limit` bytes. With `expand`, a composite runs as its expansion even if it has a kernel.
    `str(session)` shows what runs where. Later changes to the graph do not reach the session.

    `device_inputs` names the inputs that are fed in the GPU's memory, and `device_outputs` the
    outputs that stay there, as a `DeviceArray`.
    """

    @public
    def __init__(
        self,
        graph: Graph,
        device: str = "cpu",
        threads: int = 0,
        fallback: bool = True,
        optimize: bool = True,
        fuse: bool = True,
        memory_limit: int | None = None,
        expand: bool = False,
        device_inputs: Iterable[str] = (),
        device_outputs: Iterable[str] = (),
    ) -> None:
        if not isinstance(graph, Graph):
            raise ArgumentError(
                f"expected a Graph, not {type(graph).__name__}; load() reads a file"
            )
        if not -(2**31) <= threads < 2**31:
            raise Error(f"threads = {threads} is outside [0, 1024]")
        resident = _names(device_inputs, "device_inputs")
        self._core = _core.compile(
            graph._core,
            device,
            threads,
            bool(fallback),
            bool(optimize),
            bool(fuse),
            as_limit(memory_limit),
            bool(expand),
            resident,
            _names(device_outputs, "device_outputs"),
        )
        self._card = _core.card_of(device)
        self._resident = frozenset(() if self._card == "cpu:0" else resident)
        self._inputs = {name: _spec_of(value) for name, value in graph.inputs.items()}
        self._variables = {name: _spec_of(value) for name, value in graph.variables.items()}

    def run(
        self,
        inputs: Mapping[str, object] | ArrowTable | None = None,
        outputs: Iterable[str] | None = None,
        *,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
    ) -> dict[str, Any]:
        """Takes each of the graph's inputs, and returns its outputs. Other threads run meanwhile.

        `inputs` is a mapping by name, or a pandas, Polars or Arrow table whose columns have those
        names. A value in the mapping may be one such column.

        An output is an array, or a `Coo` or `Csr` of arrays, and is the caller's to change.

        With a list of `outputs`, the nodes and inputs that only the others need are left out.
        Updates and random draws happen all the same.

        The run stops after `timeout` seconds, by `cancellation`, or by Ctrl-C. One that fails or
        stops changes no state.
        """
        if inputs is None:
            inputs = {}
        if cancellation is not None and not isinstance(cancellation, Cancellation):
            raise ArgumentError(f"expected a Cancellation, not {type(cancellation).__name__}")
        stop = cancellation._core if cancellation else None
        try:  # Not `public`, whose call a small request would feel.
            names = None if outputs is None else _names(outputs)
            results = None
            if not self._resident:
                results = self._core.run(inputs, timeout, stop, names, self._card)
            if results is None:
                results = self._core.run(self._prepared(inputs), timeout, stop, names, self._card)
        except Error:
            raise
        except FOREIGN_REFUSALS as refusal:
            raise as_error(refusal, "Session.run") from refusal
        assert results is not None
        return results

    def _prepared(self, inputs: Any) -> dict[str, Any]:
        if not _has_columns(inputs):
            return self._placed(inputs)
        read, others = read_columns(inputs, self._declared)
        for name in self._resident.intersection(read):
            others[name] = read[name]
        return read | self._placed(others) if others else read

    @functools.cached_property
    def _declared(self) -> dict[str, Input]:
        return {name: Input(*facts) for name, facts in self._core.inputs().items()}

    def _placed(self, inputs: Mapping[str, object]) -> dict[str, Any]:
        if not self._resident or not isinstance(inputs, Mapping):
            return _prepare(inputs, "input", self._inputs)
        others = {name: x for name, x in inputs.items() if name not in self._resident}
        # A variable could otherwise come to be the caller's buffer.
        copies = bool(self._variables)
        return _prepare(others, "input", self._inputs) | {
            name: on_card(x, f'input "{name}"', self._card, copies, *self._inputs[name])
            for name, x in inputs.items()
            if name in self._resident
        }

    @public
    def freeze(self, outputs: Iterable[str] | None = None) -> Graph:
        """Returns a graph for serving, with these outputs or all.

        Variables become constants with their present values. Updates, dropout, and the nodes and
        inputs that those outputs do not need are gone.
        """
        frozen = Graph()
        frozen._core = self._core.freeze(None if outputs is None else _names(outputs))
        return frozen

    def state(self) -> dict[str, Any]:
        """Returns each variable, and each random stream under the name of its node.

        Later updates do not change what this returns.
        """
        return self._core.state()

    @public
    def set_state(self, values: Mapping[str, object]) -> None:
        """Sets the named parts of the state to copies: all of them or, if one is refused, none.

        What a checkpoint has for an optimiser or a dropout that this graph lacks is passed over.
        """
        self._core.set_state(_prepare(values, "variable", self._variables))

    @public
    def save_state(self, path: str | os.PathLike[str]) -> None:
        """Writes the state as one .npz file, which `sporadic run --load-state` reads too."""
        self._core.save_state(path)

    @public
    def load_state(self, path: str | os.PathLike[str], *, memory_limit: int | None = None) -> None:
        """Sets the state from such a file, which must have all of it, in `memory_limit` bytes."""
        self._core.load_state(path, as_limit(memory_limit))

    def __str__(self) -> str:
        return self._core.text()

    def __reduce__(self) -> NoReturn:
        raise ArgumentError(
            "a Session cannot be pickled; send its Graph, and compile that on arrival"
        )


class _Spec(NamedTuple):
    dtype: str | None = None
    layout: str | None = None
    index_dtype: str | None = None


def _spec_of(whole: Any) -> _Spec:
    if isinstance(whole, Coo):
        return _Spec(whole.values.dtype, "coo")
    if isinstance(whole, Csr):
        return _Spec(whole.values.dtype, "csr", whole.indptr.dtype)
    return _Spec(whole.dtype)


def _has_columns(given: object) -> bool:
    if not isinstance(given, _MAPPINGS):
        return is_arrow(given)
    return any(map(is_arrow, given.values()))


def _prepare(given: Mapping[str, object], role: str, specs: dict[str, _Spec]) -> dict[str, Tensor]:
    """An unknown name is left for the library to refuse."""
    if not isinstance(given, _MAPPINGS):
        raise ArgumentError(f"expected a mapping from names to tensors, not {type(given).__name__}")
    return {
        _printable(name): to_tensor(value, f'{role} "{name}"', *specs.get(name, ()))
        for name, value in given.items()
    }


def _names(given: Iterable[str], role: str = "outputs") -> list[str]:
    if isinstance(given, str):
        raise ArgumentError(f"{role} must be a list of names")
    return [_printable(name) for name in given]


def _printable(name: object) -> str:
    if not isinstance(name, str):
        raise ArgumentError(f"a name must be a str, not {type(name).__name__}")
    return name.encode(errors="backslashreplace").decode()
