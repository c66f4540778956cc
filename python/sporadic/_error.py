"""The exception of the package, which the extension raises too."""

from typing import Literal

Kind = Literal["bad_input", "limit", "cancelled", "internal"]


class Error(Exception):
    """A refusal of a graph, a file or a value. The message names the place and the cause.

    `kind` is "bad_input", "limit" (such as that on memory), "cancelled" (also by a deadline), or
    "internal" for a fault of Sporadic, a plugin or the machine.
    """

    def __init__(self, message: str = "", kind: Kind = "bad_input") -> None:
        super().__init__(message)
        self.kind = kind
