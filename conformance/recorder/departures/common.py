"""Where TensorFlow and MindSpore go wrong alike."""

import numpy as np

from ..cases import Call
from .table import departs, entries, non_finite, repeats, unsorted

BOTH = "tensorflow mindspore"


@departs(BOTH, "SparseReorder", "SparseConcat")
def reorders_duplicates(call: Call) -> bool:
    # Their std::sort is an insertion sort, and so stable, up to this length.
    parts = [tensor.array for tensor in call.tensors(next(iter(call.inputs)))]
    return sum(map(len, parts)) > 16 and any(map(repeats, parts))


@departs(BOTH, "SparseAdd")
def drops_NaN_sums(call: Call) -> bool:
    return not call.attrs.get("drop_nan") and non_finite(call, "x1_values", "x2_values")


@departs(BOTH, "SparseSoftmax")
def returns_values_in_sorted_order(call: Call) -> bool:
    return unsorted(call["indices"])


@departs(BOTH, "DenseToCSRSparseMatrix", "SparseTensorToCSRSparseMatrix")
def moves_entries_of_unsorted_rows(call: Call) -> bool:
    return unsorted(call["indices" if "indices" in call.inputs else "x_indices"][:, :-1])


@departs(BOTH, "CSRSparseMatrixToDense")
def keeps_only_the_last_duplicate(call: Call) -> bool:
    return repeats(entries(call))


@departs(BOTH, "SparseMatrixOrderingAMD")
def needs_the_diagonal_and_lower_triangle(call: Call) -> bool:
    stored = {tuple(entry) for entry in entries(call).tolist()}
    diagonal = {(*row, row[-1]) for row in np.ndindex(*call["x_dense_shape"][:-1])}
    lower = {(*batch, max(i, j), min(i, j)) for *batch, i, j in stored}
    return not diagonal | lower <= stored
