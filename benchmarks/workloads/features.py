"""The rows on ids and strings, as a recommender has them."""

import functools

import numpy as np
import torch

import inputs
from peers import Peer, tensorflow
from workloads.workload import Workload, seeded


def entries_of(bags: inputs.Bags) -> dict[str, inputs.Array]:
    segment_ids = np.repeat(np.arange(bags.lengths.size, dtype=np.int32), bags.lengths)
    return {"indices": bags.ids, "segment_ids": segment_ids}


def splits_of(bags: inputs.Bags) -> inputs.Array:
    return np.concatenate([[0], np.cumsum(bags.lengths)]).astype(np.int32)


def embedding(bags: inputs.Bags) -> Workload:
    operands = map(torch.from_numpy, (bags.ids, bags.table, splits_of(bags)))
    pool = functools.partial(torch.nn.functional.embedding_bag, *operands, include_last_offset=True)
    lengths = torch.from_numpy(bags.lengths.astype(np.float32)[:, None])
    return Workload(
        "SparseSegmentMean",
        {"x": bags.table} | entries_of(bags),
        ["y"],
        {
            "PyTorch": Peer(lambda: pool(mode="mean")),
            # Only the sum takes PyTorch's fastest path.
            "PyTorch (sum, then divide)": Peer(lambda: pool(mode="sum").div_(lengths)),
            "TensorFlow": tensorflow("SparseSegmentMean", data=bags.table, **entries_of(bags)),
        },
        gathered=("x", bags.ids),
    )


def embedding_grad(bags: inputs.Bags) -> Workload:
    grad = inputs.dense(seeded(), bags.lengths.size, bags.table.shape[1])
    arguments = entries_of(bags) | {"output_dim0": np.array(len(bags.table), np.int32)}
    peers = {"TensorFlow": tensorflow("SparseSegmentMeanGrad", grad=grad, **arguments)}
    return Workload("SparseSegmentMeanGrad", {"x": grad} | arguments, ["y"], peers)


def cross(rows: int) -> Workload:
    """Three sparse columns of three strings a row."""
    indices = np.stack(np.divmod(np.arange(3 * rows), 3), axis=1)
    columns = [np.char.mod("%08x", seeded(k).integers(1 << 32, size=3 * rows)) for k in range(3)]
    arguments = {
        "indices": [indices] * 3,
        "values": [column.astype("S") for column in columns],
        "shapes": [np.array([rows, 3])] * 3,
        "dense_inputs": [],
    }
    attrs = {"hashed_output": True, "num_buckets": 1_000_003, "hash_key": 7, "out_type": "int64"}
    peers = {
        "TensorFlow": tensorflow("SparseCross", 3, **arguments, **attrs, internal_type="string")
    }
    outputs = ["output_indices", "output_values", "output_shape"]
    return Workload("SparseCross", arguments, outputs, peers, attrs)


def list_diff(size: int) -> Workload:
    x, y = (seeded(k).integers(2 * size, size=count) for k, count in enumerate((size, size // 4)))
    peers = {"TensorFlow": tensorflow("ListDiff", 2, x=x, y=y)}
    return Workload("ListDiff", {"x": x, "y": y}, ["out", "idx"], peers)


def intersection(rows: int) -> Workload:
    a, b = (seeded(k).integers(128, size=(rows, 32)) for k in range(2))
    op, attrs = "DenseToDenseSetOperation", {"set_operation": "intersection"}
    peers = {"TensorFlow": tensorflow(op, 3, set1=a, set2=b, **attrs)}
    return Workload(op, {"x1": a, "x2": b}, ["y_indices", "y_values", "y_shape"], peers, attrs)


def ragged_to_tensor(bags: inputs.Bags) -> Workload:
    arguments = {
        "shape": np.array(-1, np.int32),
        "values": bags.ids,
        "default_value": np.array(-1, np.int32),
        "row_partition_tensors": [splits_of(bags)],
    }
    op, attrs = "RaggedTensorToTensor", {"row_partition_types": ["ROW_SPLITS"]}
    peers = {"TensorFlow": tensorflow(op, **arguments, **attrs)}
    return Workload(op, arguments, ["result"], peers, attrs)
