"""TensorFlow Addons, for its skip-gram operator."""

import warnings

import tensorflow as tf

from ..cases import Call, Value
from . import Lacks
from .tensorflow import from_peer, to_peer

with warnings.catch_warnings(action="ignore"):  # It announces the end of its development.
    import tensorflow_addons as tfa

ORACLE = f"tensorflow-addons {tfa.__version__}"


def run(call: Call) -> list[Value]:
    if call.op != "SkipGramGenerateCandidates":
        raise Lacks("no such operator")
    # This drops the cached kernels, and with them the random streams: a case is a node's first run.
    tf.random.set_seed(None)
    library = tf.load_op_library(
        tfa.utils.resource_loader.get_path_to_datafile("custom_ops/text/_skip_gram_ops.so")
    )
    inputs = map(to_peer, call.inputs.values())
    results = library.addons_skip_gram_generate_candidates(*inputs, **call.attrs)
    return [from_peer(result) for result in results]
