"""The exception of the package, which the extension raises too."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, ParamSpec, TypeVar

Kind = Literal["bad_input", "limit", "cancelled", "internal"]

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Error(Exception):
    """A refusal of a graph, a file or a value. The message names the place and the cause.

    `kind` is "bad_input", "limit" (such as that on memory), "cancelled" (also by a deadline), or
    "internal" for a fault of Sporadic, a plugin or the machine.
    """

    def __init__(self, message: str = "", kind: Kind = "bad_input") -> None:
        super().__init__(message)
        self.kind = kind

    def at(self, place: str) -> "Error":
        """Returns the same refusal, with `place` before its message."""
        return type(self)(f"{place}: {self}", self.kind)


class ArgumentError(Error, TypeError):
    """A refusal of something that is not even of the right type."""


# What Python, NumPy and the extension raise by themselves for an argument that they cannot take.
FOREIGN_REFUSALS = (TypeError, ValueError, OverflowError, MemoryError)


def as_error(refusal: Exception, place: str) -> Error:
    if isinstance(refusal, Error):
        return refusal
    if isinstance(refusal, MemoryError):
        return Error(f"{place}: out of memory", "limit")
    return (ArgumentError if isinstance(refusal, TypeError) else Error)(f"{place}: {refusal}")


def public(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Makes each refusal of `function` an `Error`."""

    @functools.wraps(function)
    def checked(*positional: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        try:
            return function(*positional, **keywords)
        except Error:
            raise
        except FOREIGN_REFUSALS as refusal:
            cause = _misfit(function, positional, keywords) or refusal
            raise as_error(cause, function.__qualname__.removesuffix(".__init__")) from refusal

    return checked


def _misfit(function: Callable[..., Any], positional: Any, keywords: Any) -> TypeError | None:
    """The extension does not say which argument it refused, but a plain annotation may."""
    parameters = inspect.signature(function).parameters
    for name, value in (dict(zip(parameters, positional, strict=False)) | keywords).items():
        wanted = parameters[name].annotation if name in parameters else None
        if wanted is str and not isinstance(value, str):
            return TypeError(f"{name} must be a str, not {type(value).__name__}")
        if wanted in (int, int | None) and value is not None and not hasattr(value, "__index__"):
            return TypeError(f"{name} must be an int, not {type(value).__name__}")
    return None
