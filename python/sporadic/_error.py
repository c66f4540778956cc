"""The exception of the package, which the extension raises too."""


class Error(Exception):
    """A refusal of a graph, a file or a value. The message names the place and the cause."""
