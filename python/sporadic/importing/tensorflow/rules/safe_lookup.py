"""Recognises the inner results of TensorFlow's safe lookup, to which no node may be added.

A session fuses the lookup only in its usual form, and the fused node makes its own checks.
"""

from sporadic.importing.nodes import Tensor

_STEPS = {"Pow", "Reshape", "SegmentSum", "Sqrt", "Tile"}


def is_in_safe_lookup(x: Tensor) -> bool:
    """Whether it comes from filling empty rows, or from the filter before that."""
    while x.node.op in _STEPS:
        x = next(x.node.operands())
    if gathered := x.made_by("Gather"):
        kept = gathered[1].made_by("Reshape")
        return bool(kept and kept[0].made_by("NonZero"))
    return x.node.op == "SparseFillEmptyRows"
