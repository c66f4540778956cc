"""Collects all that an importer cannot take, for one message."""

import re
from collections.abc import Iterable, Sequence

import sporadic

from .nodes import Kind, Node, Tensor, ancestors


def refusal(op_type: str, name: str, reason: str | None, inputs: Sequence[Tensor] = ()) -> Node:
    """The reason is empty for an op type without a rule, and None if another node is to blame."""
    return Node(Kind.REFUSED, name, inputs, {"type": op_type, "reason": reason})


def reason_of(error: Exception) -> str:
    """Without the node's name, so that nodes with the same fault share a line."""
    return re.sub(r'^node ".*?" \((\w+)\):', r"in \1,", str(error))


def no_dtype(dtype: str) -> str:
    return f"the dtype {dtype} is not supported"


def expect_supported(needed: Iterable[Node]) -> None:
    """Raises one error for all that is refused among these nodes and their ancestors."""
    faults: dict[tuple[str, str], list[str]] = {}
    for node in ancestors(needed):
        if node.op is Kind.REFUSED and node.attrs["reason"] is not None:
            faults.setdefault((node.attrs["type"], node.attrs["reason"]), []).append(node.name)
    lines = [
        f'  {op_type}, at node "{names[0]}"'
        + (f" and {len(names) - 1} more" if names[1:] else "")
        + (f": {reason}" if reason else "")
        for (op_type, reason), names in sorted(faults.items())
    ]
    if lines:
        raise sporadic.Error("\n".join(["the model has unsupported operations:", *lines]))
