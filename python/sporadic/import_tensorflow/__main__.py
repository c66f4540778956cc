"""Writes a signature of a TensorFlow SavedModel as a graph, with its weights."""

import argparse
import os
import sys
from pathlib import Path

import sporadic

from . import _need_tensorflow


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m sporadic.import_tensorflow", description=__doc__)
    parser.add_argument("model", metavar="SAVED_MODEL_DIR", type=Path)
    parser.add_argument("graph", metavar="GRAPH", type=Path, help="MODEL.sporadic, or GRAPH.json")
    parser.add_argument("--signature", metavar="NAME", help="serving_default, or the only one")
    arguments = parser.parse_args(argv)

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Its notices would bury our message.
    try:
        _need_tensorflow()
        from ._saved_model import import_saved_model

        import_saved_model(arguments.model, arguments.signature).save(arguments.graph)
    except (ImportError, sporadic.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
