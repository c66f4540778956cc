"""MindSpore's primitives, run eagerly on the CPU."""

import os
import re
from typing import Any

import mindspore as ms
import numpy as np
from mindspore.ops import Primitive
from mindspore.ops.operations import (
    _csr_ops,
    _grad_ops,
    _sparse_grad_ops,
    array_ops,
    math_ops,
    sparse_ops,
)

from ..cases import Call, Value
from ..tensor import Tensor
from . import Lacks

ORACLE = f"mindspore {ms.__version__}"

ms.set_device("CPU")

MODULES = (sparse_ops, _csr_ops, _grad_ops, _sparse_grad_ops, array_ops, math_ops)
# Inputs that the plain CSR operators and SparseToDense take as numbers or tuples.
NOT_TENSORS = ("dense_shape", "axis", "nnz", "height")

# Its dense and training operators share our names, but often not our signatures.
TRANSLATED = re.compile("Sparse(?!Apply|SoftmaxCross)|CSR|Ragged|Sspaddmm|ListDiff|SetOperation")

NO_KERNEL = re.compile(r"Unsupported op \[")
NO_DTYPE = re.compile(
    r"Unsupported data type|only support Int32|must be a type of|input type must be same"
    r"|dtype of input \w+ not support"
)
COMPILER_DIED = re.compile(r"Response is empty|before Open\(\) error")


def run(call: Call) -> list[Value]:
    if not TRANSLATED.search(call.op):
        raise Lacks("no such operator, or no way to call it")
    try:
        results = _primitive(call)(*(_input(call, name) for name in call.inputs))
        # Kernels run in the background, and their errors arrive when a result is read.
        outputs = [_from_peer(r) for r in (results if isinstance(results, tuple) else [results])]
    except (RuntimeError, TypeError, ValueError) as error:
        message = re.sub(r"-{10,}|- C\+\+ Call Stack.*", "", str(error), flags=re.DOTALL)
        if COMPILER_DIED.search(message):
            os.abort()  # The compiler of the CSR kernels has crashed, and is never started again.
        if NO_KERNEL.search(message):
            raise Lacks("no CPU kernel") from error
        if NO_DTYPE.search(message):
            raise Lacks("no CPU kernel for these dtypes") from error
        raise ValueError(message) from error
    if call.op == "SparseSplit":
        count = len(outputs) // 3
        return [outputs[i * count : (i + 1) * count] for i in range(3)]
    return list(outputs)


def _primitive(call: Call) -> Any:
    attrs = dict(call.attrs)
    if call.op == "RaggedTensorToSparse":
        splits = call.tensors("rt_nested_splits")
        attrs["Tsplits"] = getattr(ms, splits[0].dtype if splits else "int64")
    elif call.op == "SparseMatrixSoftmax":
        attrs["dtype"] = getattr(ms, call.tensor("x_values").dtype)
    elif "out_idx" in attrs:
        attrs["out_idx"] = getattr(ms, attrs["out_idx"])

    if call.op == "SparseMatrixMul":  # It has a kernel, but no Python class.
        return Primitive(call.op)
    for module in MODULES:
        if hasattr(module, call.op):
            return getattr(module, call.op)(**attrs)
    raise Lacks("no such operator")


def _input(call: Call, name: str) -> Any:
    if name in NOT_TENSORS and (hasattr(_csr_ops, call.op) or call.op == "SparseToDense"):
        numbers = call[name].tolist()
        return tuple(numbers) if isinstance(numbers, list) else numbers
    if call.op == "SparseMatrixOrderingAMD" and call.tensor(name).dtype in ("int32", "int64"):
        return ms.Tensor(call[name], ms.int64 if name == "x_dense_shape" else ms.int32)
    value = call.inputs[name]
    return tuple(map(_to_peer, value)) if isinstance(value, list) else _to_peer(value)


def _to_peer(tensor: Tensor) -> Any:
    if tensor.dtype == "string":
        raise Lacks("no tensors of byte strings")
    if tensor.dtype == "bfloat16":
        return ms.Tensor(tensor.array, ms.bfloat16)
    return ms.Tensor(np.array(tensor.array))


def _from_peer(tensor: Any) -> Tensor:
    if tensor.dtype == ms.bfloat16:
        return Tensor.of("bfloat16", tensor.float().asnumpy())
    array = tensor.asnumpy()
    return Tensor.of(array.dtype.name, array)
