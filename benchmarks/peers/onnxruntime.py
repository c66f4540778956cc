"""ONNX Runtime, on PyTorch's export of a model for the sizes of the row."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnxruntime
import torch

from inputs import Exported
from peers.form import Form, in_turn

OPTIONS = onnxruntime.SessionOptions()


def start(threads: int) -> None:
    onnxruntime.disable_telemetry_events()
    for exporter in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(exporter).setLevel(logging.ERROR)
    onnxruntime.set_default_logger_severity(3)
    OPTIONS.intra_op_num_threads = threads


def model(given: Exported) -> Iterator[Form]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        torch.onnx.export(given.program(), f=path, verbose=False)
        session = onnxruntime.InferenceSession(path, OPTIONS)
    names = [each.name for each in session.get_inputs()]
    outputs = [each.name for each in session.get_outputs()]
    feeds = [(outputs, dict(zip(names, request, strict=True))) for request in given.requests]
    yield Form(in_turn(session.run, feeds), lambda results: results[:1])


retrieval = graph_network = model
