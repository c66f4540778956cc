"""What a user gives to verify an import on: tensors by name, or the rows of a table."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

import sporadic
from sporadic._error import ArgumentError
from sporadic._foreign import is_foreign_sparse
from sporadic._tensors import to_tensor

from .nodes import Array

Sample: TypeAlias = Mapping[str, object] | tuple[object, ...] | str | os.PathLike[str]
Verify: TypeAlias = Sample | Literal[False] | None  # False for no comparison at all.

_BATCH = 1024


def batches_of(sample: Sample, graph: sporadic.Graph) -> list[list[Any]]:
    """Each has the graph's inputs in order."""
    if isinstance(sample, str | os.PathLike):
        return _read(os.fspath(sample), graph)
    if isinstance(sample, tuple) and len(sample) == len(graph.inputs):
        sample = dict(zip(graph.inputs, sample, strict=True))
    if not isinstance(sample, Mapping):
        forms = "a path, or a dict or a tuple"
        raise ArgumentError(f"verify must be {forms} of the inputs {list(graph.inputs)}")
    if sample.keys() != graph.inputs.keys():
        raise sporadic.Error(f"verify has {list(sample)}; expected {list(graph.inputs)}")
    return [[_as_input(name, sample[name], wanted) for name, wanted in graph.inputs.items()]]


def _as_input(name: str, given: object, wanted: Any) -> Any:
    if isinstance(wanted, sporadic.Coo):
        if not isinstance(given, sporadic.Coo) and not is_foreign_sparse(given):
            raise ArgumentError(f'verify: the input "{name}" is sparse; give a sporadic.Coo')
        return sporadic.Coo(*to_tensor(given, f'input "{name}"', wanted.values.dtype, "coo"))
    return to_tensor(given, f'input "{name}"', wanted.dtype)


def _read(path: str, graph: sporadic.Graph) -> list[list[Any]]:
    header, *lines = sporadic.read_tensor(f"noheader:{path}", "string", [None, None]).tolist()
    names = [cell.decode(errors="replace").strip() for cell in header]
    # A spreadsheet writes a blank row as separators alone.
    rows = [(number, row) for number, row in enumerate(lines, 1) if len(row) == 1 or any(row)]
    size, inputs = _BATCH, []
    for name, wanted in graph.inputs.items():
        if not isinstance(wanted, sporadic.Value) or wanted.shape == ():
            raise sporadic.Error(f'{path}: the input "{name}" has no rows that a table could give')
        shape = wanted.shape or (None,)
        if len(rows) < (shape[0] or 1):
            raise sporadic.Error(f"{path} has {len(rows)} rows; expected {shape[0] or 'some'}")
        if shape[0]:
            size, rows = shape[0], rows[: len(rows) - len(rows) % shape[0]]
        columns = _columns(path, names, name)
        cells = [
            [_cell(row[i], wanted.dtype, f'{path}: row {n}, column "{names[i]}"') for i in columns]
            for n, row in rows
        ]
        inputs.append(_shaped(cells, wanted.dtype, shape[1:], f'{path}: the rows of "{name}"'))
    return [[x[start : start + size] for x in inputs] for start in range(0, len(rows), size)]


def _columns(path: str, names: list[str], name: str) -> list[int]:
    """Where NAME is, or NAME_0, NAME_1 and so on. Capitals count only if that tells two apart."""

    def find(wanted: str) -> list[int]:
        alike = [i for i, own in enumerate(names) if own.casefold() == wanted.casefold()]
        return [i for i in alike if names[i] == wanted] or alike

    numbered = itertools.takewhile(bool, (find(f"{name}_{i}") for i in itertools.count()))
    found = [find(name)] if find(name) else list(numbered)
    if not found or any(len(places) > 1 for places in found):
        raise sporadic.Error(f'{path} must have one column "{name}"; it has {", ".join(names)}')
    return [places[0] for places in found]


def _shaped(cells: list[list[Any]], dtype: str, dims: Sequence[int | None], place: str) -> Array:
    try:
        array = np.array(cells, object if dtype == "string" else dtype)
        if array.shape[1] == 1 and array.ndim == len(dims) + 2:  # Lists give each open dim.
            dims = [dim or own for dim, own in zip(dims, array.shape[2:], strict=True)]
        return array.reshape([len(cells), *(-1 if dim is None else dim for dim in dims)])
    except ValueError as error:
        raise sporadic.Error(f"{place} must all have the shape {list(dims)}") from error


def _as_json(text: str) -> str:
    """Python's parser takes one spelling of NaN and infinity, where `float` takes several."""
    text = re.sub("[+-]?nan", "NaN", text.lower())
    return re.sub(r"\+?inf(inity)?", "Infinity", text)


def _cell(cell: bytes, dtype: str, place: str) -> Any:
    """A string, a number, or a list of numbers in brackets."""
    if dtype == "string":
        return cell
    text = cell.decode(errors="replace").strip()
    with contextlib.suppress(ValueError, TypeError, OverflowError), np.errstate(all="ignore"):
        if text.startswith("[") or text.lower() in ("true", "false"):
            number = np.asarray(json.loads(_as_json(text)))
        else:
            number = np.asarray(int(text) if text.lstrip("+-").isdigit() else float(text))
        is_kept = "float" in dtype or np.array_equal(number.astype(dtype), number)
        if is_kept and number.dtype.kind in "biuf":
            return number.astype(dtype)
    raise sporadic.Error(f"{place}: {json.dumps(text, ensure_ascii=False)} is not {dtype}")
