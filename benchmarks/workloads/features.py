"""The rows on ids and strings, as a recommender has them."""

import numpy as np

import sporadic
from inputs import Array, Bags, dense, seeded, words
from peers.form import Task
from workloads.workload import Model, RowLoads, Workload, one_node

WIDTH = 64


def embedding(bags: Bags) -> Workload:
    table = dense(seeded(), bags.vocabulary, WIDTH)
    operands = {"x": table, "indices": bags.ids, "segment_ids": bags.segment_ids}
    model, gather = one_node("SparseSegmentMean", operands), RowLoads(table, bags.ids)
    return Workload(model, ["y"], Task("embedding", table, bags), bags.ids.size, gather=gather)


def quantized_embedding(bags: Bags, bits: int) -> Workload:
    """The table is on a grid that both sides round to, so their results can be compared."""
    rng, levels = seeded(), 2**bits - 1
    codes = rng.integers(levels + 1, size=(bags.vocabulary, WIDTH), dtype=np.uint8)
    codes[:, :2] = 0, levels
    table = (codes + np.float32(1)) * rng.integers(1, 8, (len(codes), 1)).astype(np.float32) / 256
    fed = {"ids": bags.ids, "row_splits": bags.splits}
    plain = one_node("EmbeddingBag", fed, {"combiner": "mean"}, {"params": table})
    model = Model(sporadic.quantize(plain.graph, bits).graph, plain.feeds)
    task = Task("quantized_embedding", table, bags, bits)
    return Workload(model, ["output"], task, bags.ids.size)


def embedding_grad(bags: Bags) -> Workload:
    grad = dense(seeded(), bags.splits.size - 1, WIDTH)
    operands = {"x": grad, "indices": bags.ids, "segment_ids": bags.segment_ids}
    operands["output_dim0"] = np.array(bags.vocabulary, np.int32)
    model = one_node("SparseSegmentMeanGrad", operands)
    return Workload(model, ["y"], Task("embedding_grad", grad, bags), bags.ids.size)


def cross(rows: int) -> Workload:
    """Three sparse columns of three strings a row."""
    operands: dict[str, list[Array]] = {
        "indices": [np.stack(np.divmod(np.arange(3 * rows), 3), axis=1)] * 3,
        "values": [words(seeded(k).integers(1 << 32, size=3 * rows)) for k in range(3)],
        "shapes": [np.array([rows, 3])] * 3,
        "dense_inputs": [],
    }
    attrs = {"hashed_output": True, "num_buckets": 1_000_003, "hash_key": 7, "out_type": "int64"}
    model = one_node("SparseCross", operands, attrs)
    return Workload(model, list(model.graph.outputs), Task("cross", operands | attrs), 27 * rows)


def list_diff(size: int) -> Workload:
    x, y = (seeded(k).integers(2 * size, size=count) for k, count in enumerate((size, size // 4)))
    model = one_node("ListDiff", {"x": x, "y": y})
    return Workload(model, ["out", "idx"], Task("list_diff", x, y), x.size + y.size)


def intersection(rows: int) -> Workload:
    a, b = (seeded(k).integers(128, size=(rows, 32)) for k in range(2))
    attrs = {"set_operation": "intersection"}
    model = one_node("DenseToDenseSetOperation", {"x1": a, "x2": b}, attrs)
    return Workload(model, list(model.graph.outputs), Task("intersection", a, b), a.size + b.size)


def ragged_to_tensor(bags: Bags) -> Workload:
    operands: dict[str, Array | list[Array]] = {
        "shape": np.array(-1, np.int32),
        "values": bags.ids,
        "default_value": np.array(-1, np.int32),
        "row_partition_tensors": [bags.splits],
    }
    attrs = {"row_partition_types": ["ROW_SPLITS"]}
    model = one_node("RaggedTensorToTensor", operands, attrs)
    return Workload(model, ["result"], Task("ragged_to_tensor", operands | attrs), bags.ids.size)
