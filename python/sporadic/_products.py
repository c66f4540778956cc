"""What `a @ b` means, by the layouts of its operands."""

from typing import Any

from sporadic import ops
from sporadic._error import Error
from sporadic._groups import layout_of
from sporadic._outputs import sparse_form


def multiply(a: Any, b: Any) -> Any:
    match layout_of(a), layout_of(b):
        case "dense", "dense":
            return ops.MatMul(a, b)
        case "csr", "dense":
            if len(getattr(b, "shape", None) or ()) <= 2:
                return ops.CSRMM(a, b)
            is_batch = getattr(getattr(sparse_form(a), "dense_shape", None), "shape", ()) == (3,)
            return ops.SparseMatrixMatMul(a, b) if is_batch else ops.SpMM(a, b)
        case "coo", "dense":
            return ops.SparseTensorDenseMatmul(a, b)
        case "csr", "csr":
            return ops.SparseMatrixSparseMatMul(a, b)
        case left, right:
            raise Error(f"no operator gives {left} @ {right}; convert or transpose an operand")
