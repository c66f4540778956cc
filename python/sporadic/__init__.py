"""Builds and runs graphs of sparse, segment and ragged tensor operators."""

import typing as _typing

from sporadic import _core, ops
from sporadic._autograd import to_torch
from sporadic._control import Step, cond, loop
from sporadic._core import DeviceArray
from sporadic._error import Error
from sporadic._files import read_tensor, write_tensor
from sporadic._gradients import RowSparse, differentiate, gradients, row_sparse_gradients
from sporadic._graph import Graph, load
from sporadic._optimizers import Adagrad, Adam, Sgd, apply_gradient, minimize
from sporadic._outputs import Outputs
from sporadic._plugins import load_plugin
from sporadic._quantize import Quantized, TableReport, quantize
from sporadic._registry import Attribute, Operand, Operator, operators
from sporadic._session import Cancellation, Session
from sporadic._sparse import Coo, Csr
from sporadic._value import Value

__version__ = _core.VERSION
__all__ = [
    "Adagrad",
    "Adam",
    "Attribute",
    "Cancellation",
    "Coo",
    "Csr",
    "DeviceArray",
    "Error",
    "Graph",
    "Operand",
    "Operator",
    "Outputs",
    "Quantized",
    "RowSparse",
    "Session",
    "Sgd",
    "Step",
    "TableReport",
    "Value",
    "apply_gradient",
    "cond",
    "differentiate",
    "from_tensorflow",
    "from_torch",
    "gradients",
    "load",
    "load_plugin",
    "loop",
    "minimize",
    "operators",
    "ops",
    "quantize",
    "read_tensor",
    "row_sparse_gradients",
    "to_torch",
    "write_tensor",
]

# Pickles and tracebacks then hold only names that will last.
for _name in __all__:
    if _name[0].isupper():
        globals()[_name].__module__ = __name__


def from_tensorflow(
    concrete_function: _typing.Any, *, verify: _typing.Any = None, trainable: bool = False
) -> Graph:
    """Returns a traced `tf.function` as a graph, with its weights. Only this needs TensorFlow.

    The two are compared on `verify`, which maps the inputs' names to tensors or is a CSV file;
    False leaves that out. With `trainable` the weights are variables.
    """
    from sporadic import import_tensorflow

    return import_tensorflow.from_tensorflow(concrete_function, verify=verify, trainable=trainable)


def from_torch(
    program: _typing.Any, *, verify: _typing.Any = None, trainable: bool = False
) -> Graph:
    """Returns the result of `torch.export.export` as a graph, with its weights.

    The two are compared on the export's example inputs, and on `verify`, which maps the inputs'
    names to tensors or is a CSV file; False leaves both out. With `trainable` the weights are
    variables.
    """
    from sporadic import import_torch

    return import_torch.from_torch(program, verify=verify, trainable=trainable)
