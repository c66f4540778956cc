"""Turns TensorFlow's functions and SavedModels into graphs. Nothing else imports TensorFlow."""

from typing import Any

import sporadic

__all__ = ["from_tensorflow"]


def from_tensorflow(concrete_function: Any) -> sporadic.Graph:
    """The graph of a traced `tf.function`, or of a signature of a loaded SavedModel.

    Variables and lookup tables become constants, with the contents that they have now. Raises
    `sporadic.Error` with a list of all that is unsupported, and `ImportError` without TensorFlow.
    """
    _need_tensorflow()
    from ._signature import import_function

    return import_function(concrete_function)


def _need_tensorflow() -> None:
    try:
        import tensorflow  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f"importing a model needs TensorFlow: pip install tensorflow-cpu ({error})"
        ) from error
