"""Loads operators, kernels and devices from shared libraries."""

import os

from sporadic import _core
from sporadic._eager import forget_calls
from sporadic._error import public


@public
def load_plugin(library: str | os.PathLike[str]) -> None:
    """Loads a shared library, for good, with the operators and devices that it registers."""
    _core.load_plugin(library)
    forget_calls()  # It may have replaced their kernels.
