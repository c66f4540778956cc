"""Inputs of the operators on ragged tensors."""

import numpy as np

from ..batched_csr import pointers
from ..cases import Value
from ..tensor import ALL, Array, Tensor
from .draw import Draw, generates


def _levels(draw: Draw) -> list[Array]:
    """The splits of each level, outermost first."""
    levels, rows = [], draw.size(3)
    for _ in range(draw.between(1, 3)):
        items = draw.size(6) if rows else 0
        levels.append(pointers(np.sort(draw.ids(items, rows)), rows))
        rows = items
    return levels


@generates("RaggedTensorToSparse", ALL)
def to_sparse(draw: Draw) -> list[Value]:
    levels, dtype = _levels(draw), draw.index_dtype()
    values = draw.values(levels[-1][-1], *draw.shape(0, 2, largest=2))
    return [[Tensor.of(dtype, splits) for splits in levels], values]


@generates("RaggedTensorToTensor", ALL)
def to_tensor(draw: Draw) -> list[Value]:
    levels, dtype, inner = _levels(draw), draw.index_dtype(), draw.shape(0, 2, largest=2)
    share_of_splits = draw.pick([0, 0.5, 1])
    types = ["ROW_SPLITS" if draw.chance(share_of_splits) else "VALUE_ROWIDS" for _ in levels]
    partitions = [
        splits if kind == "ROW_SPLITS" else np.repeat(np.arange(len(splits) - 1), np.diff(splits))
        for kind, splits in zip(types, levels, strict=True)
    ]
    if types[0] == "VALUE_ROWIDS" or draw.chance(0.2):
        types.insert(0, "FIRST_DIM_SIZE")
        partitions.insert(0, np.array(len(levels[0]) - 1))
    draw.attrs["row_partition_types"] = types

    sizes = [draw.size(3) for _ in range(len(levels) + 1)] + inner
    shape = draw.index(-1 if draw.chance(0.25) else [draw.pick([-1, size]) for size in sizes])
    values, default = draw.values(levels[-1][-1], *inner), draw.values(*draw.broadcasting_to(inner))
    return [shape, values, default, [Tensor.of(dtype, partition) for partition in partitions]]
