"""A rule for each supported op type of TensorFlow, which says it in our operators."""

from . import control, coo, csr, elementwise, moves, ragged, reductions, resources, segment, text
from .control import Function
from .table import RULES, Rule

__all__ = [
    "RULES",
    "Function",
    "Rule",
    "control",
    "coo",
    "csr",
    "elementwise",
    "moves",
    "ragged",
    "reductions",
    "resources",
    "segment",
    "text",
]
