"""Where MindSpore alone goes wrong."""

import numpy as np

from .. import batched_csr
from ..cases import Call
from ..tensor import COMPLEX
from .table import departs, entries, non_finite, repeats, unsorted

PEER = "mindspore"
# Their kernels are compiled for each shape. Inputs that crash or hang the compiler are listed too,
# because it is slow to start again.
COMPILED = ("CSRReduceSum", "CSRMV", "CSRMM", "CSRMul", "CSRDiv", "CSRGather")


@departs(PEER, *COMPILED, "CSR2COO", "COO2CSR")
def cannot_compile_for_empty_tensors(call: Call) -> bool:
    return any(call[name].size == 0 for name in call.inputs)


@departs(PEER, *COMPILED)
def compiles_soundly_for_float32_alone(call: Call) -> bool:
    return call.tensor("values" if "values" in call.inputs else "dense").dtype != "float32"


@departs(PEER, *COMPILED)
def cannot_compile_for_one_row(call: Call) -> bool:
    return len(call["indptr"]) == 2


@departs(PEER, "CSRReduceSum")
def cannot_compile_for_one_trailing_dim(call: Call) -> bool:
    return len(call["dense_shape"]) == 3


@departs(PEER, "CSRMul", "CSRDiv")
def reads_past_an_operand_of_one_element(call: Call) -> bool:
    return call["dense_tensor"].size == 1


@departs(PEER, "SparseDenseCwiseAdd", "SparseDenseCwiseMul")
def reads_past_a_dense_operand_of_one_element(call: Call) -> bool:
    return call["x2"].size == 1 and call["x2"].ndim == len(call["x1_shape"])


@departs(PEER, "SparseReshape")
def fails_when_the_rank_stays_the_same(call: Call) -> bool:
    return len(call["shape"]) == len(call["new_shape"])


@departs(PEER, "SparseConcat")
def gives_an_int32_shape(call: Call) -> bool:
    return call.tensors("sp_input_shapes")[0].dtype == "int32"


@departs(PEER, "SparseSparseMinimum", "SparseSparseMaximum")
def loses_NaN(call: Call) -> bool:
    return non_finite(call, "x1_values", "x2_values")


@departs(PEER, "SparseSoftmax")
def overflows_on_large_logits(call: Call) -> bool:
    return not np.all(abs(call["values"]) < 80)


@departs(PEER, "SparseTensorDenseMatmul")
def does_not_conjugate_the_sparse_operand(call: Call) -> bool:
    return call.attrs.get("adjoint_st", False) and call.tensor("values").dtype in COMPLEX


@departs(PEER, "Sspaddmm")
def promotes_values_to_the_dtype_of_a_scale(call: Call) -> bool:
    return len({call.tensor(name).dtype for name in ("x1_values", "alpha", "beta")}) > 1


@departs(PEER, "SparseCountSparseOutput")
def gives_a_wrong_shape_without_entries(call: Call) -> bool:
    return call["values"].size == 0


@departs(PEER, "SparseCountSparseOutput")
def misreads_int64_values_with_float64_weights(call: Call) -> bool:
    return (call.tensor("values").dtype, call.tensor("weights").dtype) == ("int64", "float64")


@departs(PEER, "SparseSegmentSqrtN")
def computes_float64_in_float32(call: Call) -> bool:
    return call.tensor("x").dtype == "float64"


@departs(PEER, "SparseSegmentSqrtNGrad")
def reads_an_entry_when_there_is_none(call: Call) -> bool:
    return call["indices"].size == 0


@departs(PEER, "CSRSparseMatrixToSparseTensor", "SparseMatrixAdd")
def confuses_mixed_index_dtypes(call: Call) -> bool:
    return len({tensor.dtype for tensor in batched_csr.operand(call)[:4]}) > 1


@departs(PEER, "SparseMatrixSoftmax")
def takes_the_batch_size_for_the_number_of_rows(call: Call) -> bool:
    return len(call["x_dense_shape"]) == 3


@departs(PEER, "SparseMatrixSoftmax")
def skips_rows_if_all_indices_are_int64(call: Call) -> bool:
    return all(tensor.dtype == "int64" for tensor in batched_csr.operand(call)[:4])


@departs(PEER, "SparseMatrixAdd")
def handles_one_matrix_only(call: Call) -> bool:
    return batched_csr.operand(call)[1].shape != (2,)


@departs(PEER, "SparseMatrixAdd")
def needs_sorted_distinct_columns(call: Call) -> bool:
    return any(unsorted(each) or repeats(each) for each in (entries(call, 0), entries(call, 1)))


@departs(PEER, "SparseMatrixAdd")
def scales_implicit_zeros(call: Call) -> bool:
    return non_finite(call, "alpha", "beta")


@departs(PEER, "SparseMatrixMul")
def takes_one_matrix_and_does_not_broadcast(call: Call) -> bool:
    return call["b_dense"].ndim != 2 or call["b_dense"].shape != tuple(call["a_shape"])
