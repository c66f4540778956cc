"""Case files. The project's own also give each operator's input and output names."""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from .tensor import Array, Tensor

PROJECT_CASES = Path(__file__).parents[1] / "cases"

Value = Tensor | list[Tensor]


@dataclass(frozen=True)
class Call:
    """An operator applied to inputs, in the order of its signature. Optional ones may be absent."""

    op: str
    inputs: dict[str, Value]
    attrs: dict[str, Any] = field(default_factory=dict)

    def tensor(self, name: str) -> Tensor:
        value = self.inputs[name]
        assert isinstance(value, Tensor), f"{name} is a list"
        return value

    def tensors(self, name: str) -> list[Tensor]:
        value = self.inputs[name]
        return value if isinstance(value, list) else [value]

    def __getitem__(self, name: str) -> Array:
        return self.tensor(name).array

    def with_empties(self) -> "Call":
        """The same call for a peer, which takes empty lists and empty weights for none."""
        inputs = dict(self.inputs)
        for name, is_list in optional_inputs(self.op).items():
            if is_list:
                inputs.setdefault(name, [])
            elif name == "weights" and self.op not in ("SafeEmbeddingLookup", "EdgesToCSR"):
                dtype = self.tensor("params").dtype if "params" in inputs else "int64"
                inputs.setdefault(name, Tensor.of(dtype, []))
        ordered = {name: inputs[name] for name in input_names(self.op) if name in inputs}
        return Call(self.op, ordered, self.attrs)


@dataclass(frozen=True)
class Case:
    """A call with its expected `outputs` or `error`, or with neither if it awaits recording."""

    name: str
    call: Call
    outputs: dict[str, Value] | None = None
    error: str | None = None
    oracle: str | None = None
    check: str | None = None

    @classmethod
    def from_json(cls, op: str, case: dict[str, Any]) -> Self:
        names, inputs = input_names(op), _values_from_json(case["inputs"])
        if not set(names) - optional_inputs(op).keys() <= set(inputs) <= set(names):
            raise ValueError(f"the inputs of {case['name']} must be {', '.join(names)}")
        given = {name: inputs[name] for name in names if name in inputs}
        call = Call(op, given, case.get("attrs", {}))
        outputs = _values_from_json(case["outputs"]) if "outputs" in case else None
        return cls(case["name"], call, outputs, *map(case.get, ("error", "oracle", "check")))

    @property
    def awaits_recording(self) -> bool:
        return self.outputs is None and self.error is None

    def to_json(self) -> dict[str, Any]:
        members = {
            "name": self.name,
            "attrs": self.call.attrs or None,
            "inputs": _values_to_json(self.call.inputs),
            "outputs": None if self.outputs is None else _values_to_json(self.outputs),
            "error": self.error,
            "oracle": self.oracle,
            "check": self.check,
        }
        return {key: member for key, member in members.items() if member is not None}


def _values_from_json(values: dict[str, Any]) -> dict[str, Value]:
    return {
        name: list(map(Tensor.from_json, v)) if isinstance(v, list) else Tensor.from_json(v)
        for name, v in values.items()
    }


def _values_to_json(values: dict[str, Value]) -> dict[str, Any]:
    return {
        name: list(map(Tensor.to_json, v)) if isinstance(v, list) else v.to_json()
        for name, v in values.items()
    }


@functools.cache
def _header(op: str) -> dict[str, Any]:
    path = PROJECT_CASES / f"{op}.json"
    if not path.is_file():
        raise ValueError(f"{op} is not an operator")
    document = json.loads(path.read_bytes())
    return {key: document[key] for key in ("op", "inputs", "outputs")}


def input_names(op: str) -> list[str]:
    return [name.rstrip("[]?") for name in _header(op)["inputs"]]


def optional_inputs(op: str) -> dict[str, bool]:
    """Those that the file marks with "?", and whether each is a list."""
    marked = [name for name in _header(op)["inputs"] if name.endswith("?")]
    return {name.rstrip("[]?"): name.endswith("[]?") for name in marked}


def output_names(op: str) -> list[str]:
    return [name.removesuffix("[]") for name in _header(op)["outputs"]]


def find_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the `.json` files under the folders named."""
    return [file for p in paths for file in (sorted(p.rglob("*.json")) if p.is_dir() else [p])]


def read_cases(path: Path) -> list[Case]:
    try:
        document = json.loads(path.read_bytes())
        return [Case.from_json(document["op"], case) for case in document["cases"]]
    except KeyError as error:
        raise ValueError(f"{path}: the key {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error


def write_cases(path: Path, op: str, cases: Iterable[Case]) -> None:
    """Writes one case a line, which keeps the differences between versions readable."""
    head = json.dumps(_header(op)).removesuffix("}")
    lines = ",\n".join(json.dumps(case.to_json(), separators=(",", ":")) for case in cases)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{head}, "cases": [\n{lines}\n]}}\n')
