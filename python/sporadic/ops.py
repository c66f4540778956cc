"""Every operator as a function, such as `ops.SparseSegmentMean(x, indices, segment_ids)`.

On arrays a function computes at once; if an input is a `Value`, it adds a node to that graph.
Signatures and docstrings come from the library's registry, which plugins extend.
"""

import typing as _typing

from sporadic import _core, _error, _functions, _registry


def __getattr__(name: str) -> _typing.Any:
    if name == "__all__":
        return __dir__()
    try:
        operator = _registry.find_operator(name)
    except _error.Error as error:
        raise AttributeError(str(error)) from None
    return globals().setdefault(name, _functions.make_function(operator))


def __dir__() -> list[str]:
    return _core.operator_names()
