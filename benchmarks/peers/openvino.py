"""OpenVINO in float32, compiled for the sizes of the row."""

from collections.abc import Iterator
from typing import Any

import openvino

from inputs import Exported
from peers.form import Form, in_turn

CORE = openvino.Core()


def start(threads: int) -> None:
    CORE.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads})


def model(given: Exported) -> Iterator[Form]:
    converted = openvino.convert_model(given.program(), input=given.shapes())
    request = CORE.compile_model(converted, "CPU").create_infer_request()

    def infer(*tensors: Any) -> Any:
        return request.infer(tensors, share_inputs=True, share_outputs=True)[0]

    shared = [[openvino.Tensor(x, shared_memory=True) for x in each] for each in given.requests]
    yield Form(in_turn(infer, shared))


retrieval = graph_network = model
