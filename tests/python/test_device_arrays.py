import gc
import os

import numpy as np
import pytest

import sporadic
from sporadic import ops

DEVICE = os.environ.get("SPORADIC_TEST_DEVICE", "gpu-emulated")


class Foreign:
    """Another framework's tensor on the GPU: it has only the protocol."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def resident(build, dtype="float32", device=DEVICE):
    graph = sporadic.Graph()
    graph.output("y", build(graph, graph.input("x", dtype)))
    return sporadic.Session(graph, device, device_inputs=["x"], device_outputs=["y"])


def test_a_result_stays_on_the_card_and_feeds_the_next_run():
    session = resident(lambda _, x: x * 2)
    y = session.run({"x": [[1, 2, 3]]})["y"]
    assert isinstance(y, sporadic.DeviceArray)
    assert (y.shape, y.dtype, y.device) == ((1, 3), "float32", f"{DEVICE}:0")
    assert y.__dlpack_device__() == (2, 0)
    foreign = Foreign(session.run({"x": y})["y"])
    last = session.run({"x": foreign})["y"]
    assert foreign.streams == [1]
    del session, foreign
    gc.collect()
    assert last.numpy().tolist() == [[8, 16, 24]]
    assert y.numpy().tolist() == [[2, 4, 6]]


@pytest.mark.parametrize("dtype", sorted(set(sporadic._core.DTYPES) - {"string"}))
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_every_dtype_passes_through_dlpack(dtype, shape):
    session = resident(lambda _, x: x, dtype)
    given = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    back = session.run({"x": Foreign(session.run({"x": given})["y"])})["y"].numpy()
    np.testing.assert_array_equal(back, given, strict=True)


def test_the_parts_of_a_sparse_value_stay_too_but_for_its_shape():
    graph = sporadic.Graph()
    graph.output("y", ops.SparseMatrixTranspose(graph.input("x", "float32", layout="csr")))
    session = sporadic.Session(graph, DEVICE, device_inputs=["x"], device_outputs=["y"])
    y = session.run({"x": sporadic.Csr([0, 2, 2], [0, 2], [5, 7], [2, 3])})["y"]
    assert y.dense_shape.tolist() == [3, 2]
    back = session.run({"x": y._replace(values=Foreign(y.values))})["y"]
    assert [part.numpy().tolist() for part in back[:3]] == [[0, 2, 2], [0, 2], [5, 7]]
    wide = sporadic.Csr(np.array([0, 1, 1, 2]), np.array([0, 0]), y.values, np.array([3, 2]))
    assert session.run({"x": wide})["y"].indices.numpy().tolist() == [0, 2]
    there = resident(lambda _, x: x, "int64").run({"x": wide.indices})["y"]
    with pytest.raises(sporadic.Error, match=r'input "x": indices: got int64 .*; expected int32'):
        session.run({"x": wide._replace(indices=there)})


def test_ids_out_of_order_are_grouped_within_a_body():
    def build(graph, x):
        ids = graph.constant(np.array([2, 0, 1, 0]))
        return sporadic.cond(x.size(0) > 0, lambda: ops.UnsortedSegmentSum(x, ids, 3), lambda: x)

    session = resident(build)
    for _ in range(2):
        assert session.run({"x": [1, 2, 4, 8]})["y"].numpy().tolist() == [10, 4, 1]


def test_an_update_never_writes_to_the_callers_tensor():
    def build(graph, x):
        total = graph.variable("total", np.zeros(2, "float32"))
        ops.Assign(total, x)
        sporadic.apply_gradient(total, graph.constant(np.ones(2, "float32")), sporadic.Sgd(1.0))
        return total

    x = resident(lambda _, x: x).run({"x": [3, 4]})["y"]
    session = resident(build)
    assert session.run({"x": x})["y"].numpy().tolist() == [2, 3]
    assert x.numpy().tolist() == [3, 4]


def test_a_tensor_in_the_wrong_place_is_refused():
    there = resident(lambda _, x: x, device="gpu-emulated:1").run({"x": [1.0]})["y"]
    with pytest.raises(
        sporadic.Error, match=r'input "x": the tensor is on card 1, and the session'
    ):
        resident(lambda _, x: x, device="gpu-emulated").run({"x": there})
    graph = sporadic.Graph()
    graph.output("y", -graph.input("x", "float32"))
    with pytest.raises(sporadic.Error, match=r'input "x": .*host'):
        sporadic.Session(graph, "gpu-emulated:1").run({"x": there})
    with pytest.raises(sporadic.Error, match=r'input "x": .*host'):
        sporadic.Session(graph, device_inputs=["x"]).run({"x": there})
    with pytest.raises(sporadic.Error, match=r'input "x": got float32\[1\]; expected int32'):
        resident(lambda _, x: x, "int32", "gpu-emulated:1").run({"x": there})
    with pytest.raises(sporadic.Error, match="device_inputs must be a list of names"):
        sporadic.Session(graph, DEVICE, device_inputs="x")
