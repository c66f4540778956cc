"""The peers. Only a worker process imports their modules, each of which defines:

- `ORACLE`, the peer's name and version;
- `run(call)`, which returns the outputs in order, and raises `Lacks` or the peer's own exception.

A module translates between calling conventions. It makes none of an operator's checks and mends
none of its results, so that what is seen is the peer's doing.
"""

NAMES = ("tensorflow", "addons", "mindspore")


class Lacks(Exception):
    """The peer has no such operator, no CPU kernel for the dtypes, or no way to take the call."""
