"""Writes `ops.pyi` into the built package in the folder given, from its registry of operators."""

import sys
import textwrap
from pathlib import Path

HEAD = """\
# Written by the build, from the registry.
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from sporadic import Graph, Outputs

def __getattr__(name: str) -> Any: ...  # The operators of plugins.
"""
ATTRIBUTE_TYPES = {
    "bool": "bool",
    "int": "int",
    "float": "float",
    "string": "str | bytes | DTypeLike",
    "graph": "Graph",
    "list of int": "Sequence[int] | int",
    "list of float": "Sequence[float] | float",
    "list of string": "Sequence[str | bytes]",
}


def stub_of(name: str) -> str:
    from sporadic._groups import named_groups
    from sporadic._registry import find_operator, sparse_groups
    from sporadic._signatures import docstring, identifier

    operator = find_operator(name)
    # A sparse tensor fills several inputs, after which the arguments no longer line up.
    firsts = [parts[0] for parts in sparse_groups(operator.inputs).values()]
    parameters, is_aligned, default = [], True, ""
    for operand in operator.inputs:
        kind = "Sequence[Any]" if operand.list and is_aligned else "Any"
        if operand.optional or operand in firsts:
            default = " = ..."
        ending = " | None = None" if operand.optional else default
        parameters.append(f"{identifier(operand.name)}: {kind}{ending}")
        is_aligned = is_aligned and operand not in firsts
    parameters.append("*")
    parameters += [f"{identifier(group)}: Any = None" for group in named_groups(operator)]
    for attr in operator.attrs:
        default = "" if attr.required else f" | None = {attr.default!r}"
        parameters.append(f"{identifier(attr.name)}: {ATTRIBUTE_TYPES[attr.type]}{default}")
    parameters += ['name: str = ""', 'device: str = ""']

    result = "Outputs" if len(operator.outputs) > 1 else "Any"
    text = docstring(operator).replace("\\", "\\\\").replace('"""', '\\"""')
    body = textwrap.indent(f'"""{text}\n"""', " " * 4)
    return f"def {name}({', '.join(parameters)}) -> {result}:\n{body}\n"


def main() -> None:
    package = Path(sys.argv[1])
    sys.path.insert(0, str(package.parent))  # Ahead of the sources, which lack the extension.
    import sporadic

    (package / "ops.pyi").write_text("\n".join([HEAD, *map(stub_of, sporadic.operators())]))


if __name__ == "__main__":
    main()
