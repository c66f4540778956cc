"""The server stays up and quick, whatever its clients do."""

import gzip
import json
import os
import subprocess
import time

import numpy as np
import psutil
import pytest
import served_models as models
from deployment import PROGRAM, Server, read_answer, wait_until

import sporadic
from sporadic import ops

LOOKUP = "/v1/models/lookup:predict"
ZEROS = "/v2/models/zeros/infer"
GOOD = (200, {"predictions": [[2, 3]]})


def total():
    """Its output has no rows."""
    graph = sporadic.Graph()
    graph.output("total", ops.ReduceSum(graph.input("x", "float32", [None])))
    return graph


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("models")
    for make in models.lookup, models.counting, models.zeros, total:
        models.install(make(), path, make.__name__)
    models.install(models.echo(x=["string"]), path, "echo")
    return path


def is_serving(server):
    return server.ask(LOOKUP, {"instances": [1]}) == GOOD


def assert_refused(answer, status, cause):
    assert (answer[0], cause in answer[1]["error"]) == (status, True), answer


def zeros(*shape, binary=False):
    tensor = {"name": "shape", "datatype": "INT64", "shape": [len(shape)], "data": shape}
    return json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": binary}}).encode()


def occupy(server):
    """Keeps one thread busy, until the connection is closed."""
    process = psutil.Process(server.process.pid)
    before = process.cpu_times().user
    connection = server.connect()
    connection.sendall(models.ENDLESS)
    wait_until(lambda: process.cpu_times().user > before + 0.2)
    wait_until(lambda: server.metric("sporadic_queue_length") == 0)
    return connection


def enqueue(server, requests):
    connections = []
    for request in requests:
        connections.append(server.connect())
        connections[-1].sendall(request)
    wait_until(lambda: server.metric("sporadic_queue_length") == len(requests))
    return connections


def test_it_listens_on_loopback_alone(folder):
    with Server(folder) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [socket.laddr.ip for socket in sockets] == ["127.0.0.1"]
        taken = [PROGRAM, "serve", folder, "--port", str(server.port)]
        second = subprocess.run(taken, capture_output=True, text=True, timeout=60)
        assert second.returncode == 1
        assert "Address already in use" in second.stderr


def test_long_bodies_and_headers(folder):
    start = b"POST /v1/models/lookup:predict HTTP/1.1\r\n"
    with Server(folder, "--body-limit", "100kB") as server:
        fitting = b'{"instances": [1]}'.ljust(100_000)
        assert server.ask(LOOKUP, fitting) == GOOD
        assert_refused(server.ask(LOOKUP, fitting + b" "), 413, "longer than 100000 bytes")
        assert_refused(server.ask(LOOKUP, bytes(20_000_000)), 413, "--body-limit")
        bomb = gzip.compress(bytes(50_000_000))
        assert_refused(server.ask(LOOKUP, bomb, {"Content-Encoding": "gzip"}), 413, "unpacks")
        chunked = b"Transfer-Encoding: chunked\r\n\r\n"
        for rest, status, cause in [
            (b"Content-Length: 1000000000000\r\nExpect: 100-continue\r\n\r\n", 413, "body"),
            (chunked + (b"1000\r\n" + bytes(4096) + b"\r\n") * 30, 413, "body"),
            (chunked + b"1;" + b"x" * 200_000, 400, "header is longer"),
            (b"A: " + b"a" * 200_000, 400, "header is longer"),
            (b"A: a\r\n" * 6000 + b"\r\n", 400, "header is longer"),
        ]:
            with server.connect() as connection:
                connection.sendall(start + rest)
                assert_refused(read_answer(connection), status, cause)
        assert is_serving(server)


def test_memory_and_answers(folder):
    with Server(folder) as server:
        assert_refused(server.ask(ZEROS, zeros(10**12)), 400, "memory limit is 2147483648")
    with Server(folder, "--memory-limit", "10MB", "--answer-limit", "1MB") as server:
        assert server.ask(ZEROS, zeros(200_000))[0] == 200
        assert_refused(server.ask(ZEROS, zeros(3_000_000)), 400, "memory limit is 10000000")
        for binary in False, True:
            assert_refused(server.ask(ZEROS, zeros(300_000, binary=binary)), 400, "--answer-limit")
        empty_rows = server.ask("/v1/models/zeros:predict", {"inputs": [10**15, 0]})
        assert_refused(empty_rows, 400, "--answer-limit")


def test_large_bodies_do_not_crowd_out_small_ones(folder):
    request = models.post(LOOKUP, b'{"instances": [1]}'.ljust(700_000))
    with Server(folder, "--buffer-limit", "1MB") as server:
        with server.connect() as slow:
            slow.sendall(request[:-1])
            large = wait_until(lambda: server.ask(ZEROS, zeros(200_000))[1].get("error"))
            assert "--buffer-limit" in large
            assert_refused(server.ask(LOOKUP, bytes(700_000)), 503, "--buffer-limit")
            assert is_serving(server)
        wait_until(lambda: server.ask(ZEROS, zeros(200_000))[0] == 200)


def test_too_many_connections(folder):
    with Server(folder, "--connection-limit", 3) as server:
        held = [server.connect() for _ in range(3)]
        assert_refused(server.ask("/v2"), 503, "--connection-limit")
        assert server.ask("/v2/health/live")[0] == 200
        for connection in held:
            connection.close()
        wait_until(lambda: is_serving(server))


def test_a_full_queue_and_a_client_that_leaves(folder):
    request = models.post(LOOKUP, b'{"instances": [1]}')
    with Server(folder, "--threads", 1, "--queue-limit", 2, "--timeout", 1000) as server:
        with occupy(server):
            waiting = enqueue(server, [request] * 2)
            assert_refused(server.ask(LOOKUP, {"instances": [1]}), 503, "--queue-limit")
            assert server.ask("/v2/health/live") == (200, {"live": True})
        for connection in waiting:
            with connection:
                assert read_answer(connection) == GOOD


def test_the_queue_keeps_no_request_that_is_overdue_or_abandoned(folder):
    request = models.post(LOOKUP, b'{"instances": [1]}')
    with Server(folder, "--threads", 1, "--timeout", 1000) as server, occupy(server):
        enqueue(server, [request])[0].close()
        wait_until(lambda: server.metric("sporadic_queue_length") == 0)
    with Server(folder, "--threads", 1, "--timeout", 3) as server, occupy(server):
        second, third = enqueue(server, [models.ENDLESS, request])
        with second, third:
            assert_refused(read_answer(third), 503, "waited longer than 3000 ms")


def test_slow_clients_and_long_runs_end(folder):
    request = models.post(LOOKUP, b'{"instances": [1]}')
    with Server(folder, "--threads", 2, "--timeout", 1) as server:
        silent, in_header, in_body, running, deaf = (server.connect() for _ in range(5))
        in_header.sendall(request[:20])
        in_body.sendall(request[:-1])
        running.sendall(models.ENDLESS)
        deaf.sendall(models.post(ZEROS, zeros(4_000_000, binary=True)))
        assert deaf.recv(12) == b"HTTP/1.1 200"  # The rest is more than the sockets hold.
        assert silent.recv(1) == b""
        assert_refused(read_answer(in_header), 400, "header did not arrive within 1000 ms")
        assert_refused(read_answer(in_body), 400, "body did not arrive within 1000 ms")
        assert_refused(read_answer(running), 503, "took longer than 1000 ms")
        running.close()
        wait_until(lambda: server.metric("sporadic_connections") == 1)
        for connection in silent, in_header, in_body, deaf:
            connection.close()


def test_sigterm_drains(folder):
    request = models.post(LOOKUP, b'{"instances": [1]}')
    with Server(folder, "--threads", 1, "--timeout", 1000) as server:
        with occupy(server), server.connect() as idle, server.connect() as sending:
            sending.sendall(request[:-1])
            (waiting,) = enqueue(server, [request])
            server.stop()
            assert idle.recv(1) == b""
            with pytest.raises(ConnectionRefusedError):
                server.connect()
            sending.sendall(request[-1:])
            late = sending.dup()
        for connection in waiting, late:
            with connection:
                assert read_answer(connection) == GOOD
                assert connection.recv(1) == b""


@pytest.mark.parametrize(
    ("model", "instances", "merged"),
    [
        ("lookup", [[1], [2, 3], [4], []], 3),
        ("lookup", [[1], ["x"], [2]], 2),
        ("lookup", [[1], [99], [2]], 0),
        ("echo", [[["a", ""]], ["b"], [["c", "d"], ["", "e"]], ["f", "g"]], 4),
        ("total", [[1], [2]], 0),
    ],
)
def test_a_batch_answers_as_single_runs_do(folder, model, instances, merged):
    path = f"/v1/models/{model}:predict"
    bodies = [json.dumps({"inputs": rows}).encode() for rows in instances]
    with Server(folder, "--threads", 1, "--batch", 8) as server:
        alone = [server.ask(path, body) for body in bodies]
        with occupy(server):
            waiting = enqueue(server, [models.post(path, body) for body in bodies])
        assert [read_answer(connection) for connection in waiting] == alone
        assert server.metric("sporadic_merged_requests_total") == merged
        for connection in waiting:
            connection.close()


def test_a_slow_request_does_not_hold_its_batch(tmp_path):
    graph = sporadic.Graph()
    steps = graph.input("steps", "int64", [None])
    (count,), _ = sporadic.loop(
        lambda _, total: sporadic.Step(carried=[total + 1]), [steps * 0], count=ops.ReduceMax(steps)
    )
    graph.output("count", count)
    models.install(graph, tmp_path, "rows")
    models.install(models.counting(), tmp_path, "counting")
    requests = [
        models.post("/v1/models/rows:predict", b'{"inputs": [%d]}' % n) for n in (10**12, 3)
    ]
    with Server(tmp_path, "--threads", 2, "--batch", 8, "--timeout", 1000) as server:
        with occupy(server), occupy(server):
            slow, quick = enqueue(server, requests)
        with slow, quick:
            assert read_answer(quick) == (200, {"outputs": [3]})


def test_the_log_has_no_values_of_requests(folder):
    with Server(folder) as server:
        status, answer = server.ask(LOOKUP + "?user=secret", {"inputs": {"secret": [1]}})
        assert (status, "secret" in answer["error"]) == (400, True)
        (line,) = server.events("refused")
        assert (line["status"], line["target"]) == ("400", LOOKUP)
        assert "secret" not in server.log_file.read_text()


def test_users_text_stays_text_in_the_log(folder):
    target = '/"}{"event":"forged"}\x9b\xff' + "\\" * 5000
    with Server(folder) as server, server.connect() as connection:
        connection.sendall(f"GET {target} HTTP/1.1\r\nHost: x\r\n\r\n".encode("latin-1"))
        read_answer(connection)
        (line,) = server.events("refused")
        assert line["target"].startswith(target[:21])
        log = server.log_file.read_bytes()
        assert set(log) <= {10, *range(32, 127)}
        assert max(map(len, log.splitlines())) < 4096

        start = time.monotonic()
        for _ in range(300):
            server.ask(LOOKUP, {})
        assert len(server.events("refused")) <= 10 * (time.monotonic() - start + 3)


def test_a_log_that_nobody_reads_stalls_nothing(folder):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, np.zeros(512))
    os.set_blocking(writer, True)
    command = [PROGRAM, "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer, text=True) as process:
        try:
            wait_until(psutil.Process(process.pid).net_connections)
            url = process.stdout.readline().split()[-1]
            assert b"unknown" in subprocess.check_output(["curl", "-sm30", "--noproxy", "*", url])
        finally:
            process.kill()
    os.close(reader)
    os.close(writer)
