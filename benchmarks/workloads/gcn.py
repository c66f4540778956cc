"""Inference with a graph convolutional network of two layers."""

import numpy as np
from scipy.sparse import csr_array, diags_array

import sporadic
from inputs import as_float32_csr, dense, layer, seeded
from peers.form import Task
from sporadic import ops
from workloads.csr import parts_of
from workloads.workload import Model, Workload

FEATURES, HIDDEN, CLASSES = 128, 128, 40


def inference(edges: csr_array) -> Workload:
    rng = seeded()
    matrix = as_float32_csr(diags_array(1 / np.maximum(edges.sum(axis=1), 1)) @ edges)
    features = dense(rng, matrix.shape[1], FEATURES)
    first, second = layer(rng, FEATURES, HIDDEN), layer(rng, HIDDEN, CLASSES)

    graph, parts = sporadic.Graph(), parts_of(matrix)
    a = [graph.input(name, part.dtype, [None]) for name, part in parts.items()]
    x = graph.input("x", "float32", [None, FEATURES])
    hidden = ops.ReLU(ops.Add(ops.CSRMM(*a, ops.MatMul(x, first.weights)), first.bias))
    graph.output("logits", ops.Add(ops.CSRMM(*a, ops.MatMul(hidden, second.weights)), second.bias))
    return Workload(
        Model(graph, parts | {"x": features}),
        ["logits"],
        Task("gcn", matrix, features, first, second),
        matrix.nnz,
        # Terms of both signs cancel, so a logit's own size says nothing of its error.
        magnitude=lambda logits: abs(logits).max(keepdims=True),
    )
