"""Valid inputs on which a peer returns something other than what the operator defines.

Nothing is recorded from these. Inputs that a peer refuses need no entry, as they leave no results.
"""

import contextlib

from ..cases import Call
from . import common, mindspore, tensorflow  # noqa: F401 (they register themselves)
from .table import DEPARTURES


def departure(peer: str, call: Call) -> str | None:
    """What the peer is known to get wrong in the call, if anything."""
    for applies in DEPARTURES.get((peer, call.op), []):
        # An input too malformed to be examined is left for the peer to refuse.
        with contextlib.suppress(IndexError, TypeError, ValueError):
            if applies(call.with_empties()):
                return applies.__name__.replace("_", " ")
    return None
