"""Deadlines, cancellation, Ctrl-C and forks."""

import pickle
import threading

import numpy as np
import pytest

from sporadic import Cancellation, Error, Graph, Session, ops

ENDLESS = """
    import os, signal, threading
    import numpy as np
    import sporadic
    from sporadic import ops

    x = np.zeros((12_000, 12_000))
    graph = sporadic.Graph()
    y = fed = graph.input("x", "float64")
    for _ in range(100):
        y = ops.MatMul(y, fed)
    graph.output("y", y)
"""


@pytest.fixture
def product():
    graph = Graph()
    x = graph.input("x", "float64")
    graph.output("y", ops.MatMul(x, x))
    return Session(graph)


def test_a_timeout_stops_a_kernel(product):
    with pytest.raises(Error, match=r"MatMul.*deadline has passed") as stopped:
        product.run({"x": np.zeros((8000, 8000))}, timeout=0.2)
    assert stopped.value.kind == "cancelled"
    for timeout in (60, 1e300, float("inf")):
        assert product.run({"x": [[3]]}, timeout=timeout)["y"].tolist() == [[9]]
    with pytest.raises(Error, match="timeout"):
        product.run({"x": [[3]]}, timeout=float("nan"))


def test_another_thread_cancels(product):
    cancellation = Cancellation()
    threading.Timer(0.05, cancellation.cancel).start()
    for x in (np.zeros((8000, 8000)), [[3]]):
        with pytest.raises(Error, match="cancelled"):
            product.run({"x": x}, cancellation=cancellation)
    assert product.run({"x": [[3]]})["y"].tolist() == [[9]]


@pytest.mark.parametrize(
    "call",
    [
        "sporadic.Session(graph).run({'x': x})",
        "sporadic.Session(graph, threads=1).run({'x': x})",
        "[ops.MatMul(x, x) for _ in range(100)]",
    ],
)
def test_ctrl_c_stops_hours_of_work(run_python, call):
    program = f"""{ENDLESS}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {call}
    except KeyboardInterrupt:
        print(ops.Add(1, 2))
    """
    assert run_python(program) == "3\n"


def test_a_handler_that_raises_nothing_lets_the_run_end(run_python):
    program = """
    import os, signal, threading
    import numpy as np
    from sporadic import ops

    signal.signal(signal.SIGINT, lambda *_: print("noted"))
    x = np.ones((3000, 3000))
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    product = ops.MatMul(x, x)
    timer.join()
    print(product.min())
    """
    assert run_python(program) == "noted\n3000.0\n"


def test_forked_workers_use_their_parents_session(run_python):
    program = """
    import multiprocessing
    import numpy as np
    import sporadic
    from sporadic import ops

    graph = sporadic.Graph()
    graph.output("y", ops.ReduceSum(ops.Abs(graph.input("x", "float64"))))
    session = sporadic.Session(graph, threads=4)

    def total(size):
        return int(session.run({"x": np.ones(size)})["y"])

    total(1_000_000)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(total, [1, 1_000_000]))
    """
    assert run_python(program) == "[1, 1000000]\n"


def test_an_error_keeps_its_kind_between_processes():
    with pytest.raises(Error) as refused:
        ops.BroadcastTo(1.0, [2**50])
    arrived = pickle.loads(pickle.dumps(refused.value))
    assert (arrived.kind, str(arrived)) == ("limit", str(refused.value))
