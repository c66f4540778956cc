"""Writes a signature of a TensorFlow SavedModel as a graph, with its weights."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import sporadic


def from_tensorflow(concrete_function: Any) -> sporadic.Graph:
    """The graph of a traced `tf.function`, or of a signature of a loaded SavedModel.

    Variables and lookup tables become constants, with the contents that they have now. Raises
    `sporadic.Error` with a list of all that is unsupported, and `ImportError` without TensorFlow.
    """
    _need_tensorflow()
    from sporadic.importing.tensorflow.signature import import_function

    return import_function(concrete_function)


def _need_tensorflow() -> None:
    try:
        import tensorflow  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f"importing a model needs TensorFlow: pip install tensorflow-cpu ({error})"
        ) from error


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m sporadic.import_tensorflow", description=__doc__)
    parser.add_argument("model", metavar="SAVED_MODEL_DIR", type=Path)
    parser.add_argument("graph", metavar="GRAPH", type=Path, help="MODEL.sporadic, or GRAPH.json")
    parser.add_argument("--signature", metavar="NAME", help="serving_default, or the only one")
    arguments = parser.parse_args(argv)

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Its notices would bury our message.
    try:
        _need_tensorflow()
        from sporadic.importing.tensorflow.saved_model import import_saved_model

        import_saved_model(arguments.model, arguments.signature).save(arguments.graph)
    except (ImportError, sporadic.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
