"""Inputs of the sharding operators."""

import math

from ..cases import Value
from ..tensor import NUMERIC, Tensor
from .draw import Draw, generates

DTYPES = (*NUMERIC, "bool")


def _layout(draw: Draw, counts_name: str) -> tuple[list[int], list[int]]:
    """Sets the attributes. Returns the shapes of a shard and of the whole tensor."""
    shard = draw.shape(0 if draw.chance(0.2) else 1, 3, largest=3)
    counts = [draw.between(1, 3 if len(shard) < 3 else 2) for _ in shard]
    whole = [size * count for size, count in zip(shard, counts, strict=True)]
    draw.attrs[counts_name] = counts
    if draw.chance():
        draw.attrs["N"] = math.prod(counts)
    if draw.chance(0.7):
        paddings = [draw.between(0, size if draw.chance(0.2) else size // 2) for size in whole]
        draw.attrs["paddings"] = paddings
        whole = [size - padding for size, padding in zip(whole, paddings, strict=True)]
    return shard, whole


@generates("XlaSplitND", DTYPES)
@generates("ReadVariableXlaSplitND", DTYPES)
def split(draw: Draw) -> list[Tensor]:
    _, whole = _layout(draw, "num_splits")
    return [draw.values(*whole)]


@generates("XlaConcatND", DTYPES)
@generates("AssignVariableXlaConcatND", DTYPES)
def concat(draw: Draw) -> list[Value]:
    shard, whole = _layout(draw, "num_concats")
    shards = [draw.values(*shard) for _ in range(math.prod(draw.attrs["num_concats"]))]
    return [draw.values(*whole), shards] if draw.op.startswith("Assign") else [shards]
