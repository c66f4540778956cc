"""Where TensorFlow alone goes wrong."""

from ..cases import Call
from .table import departs, unsorted

PEER = "tensorflow"


@departs(PEER, "SparseSegmentSumGrad", "SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad")
def leaves_the_output_uninitialised(call: Call) -> bool:
    return call["indices"].size == 0


@departs(PEER, "SparseMatrixNNZ")
def gives_a_scalar_for_one_matrix(call: Call) -> bool:
    return len(call["x_dense_shape"]) == 2


@departs(PEER, "ListDiff")
def tells_the_two_zeros_apart(call: Call) -> bool:
    return call.tensor("x").dtype in ("float16", "bfloat16") and 0 in call["x"] and 0 in call["y"]


@departs(PEER, "DenseToSparseSetOperation")
def drops_groups_that_are_out_of_order(call: Call) -> bool:
    return unsorted(call["x2_indices"][:, :-1])
