"""The conformance recorder, with this module standing in for a peer."""

import itertools
import json
import os
import time
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from recorder import batched_csr
from recorder.cases import PROJECT_CASES, Call, Case, read_cases, write_cases
from recorder.compare import Verdict, compare
from recorder.departures import departure
from recorder.departures.table import DEPARTURES
from recorder.generators import OPERATORS, generate
from recorder.matching import factor_size, mismatch
from recorder.peers import Lacks
from recorder.record import fill_in, record
from recorder.tensor import ALL, Tensor
from recorder.worker import Worker

ORACLE = "stand-in 1.0"
CRASH, HANG = 101, 102


def run(call):
    """COO2CSR, with one of its checks and two heights that it cannot survive."""
    if call.op != "COO2CSR":
        raise Lacks("no such operator")
    rows, height = call.tensor("row_indices"), int(call["height"])
    if height == CRASH:
        os._exit(3)
    if height == HANG:
        time.sleep(60)
    if height < 0:
        raise ValueError("negative height")
    return [Tensor.of(rows.dtype, [np.sum(rows.array < row) for row in range(height + 1)])]


@pytest.fixture
def worker():
    with Worker(__name__, timeout=2) as worker:
        yield worker


def case_of(height, pointers=None, error=None):
    inputs = {"row_indices": Tensor.of("int32", [0, 0]), "height": Tensor.of("int32", height)}
    outputs = pointers and {"output": Tensor.of("int32", pointers)}
    return Case(f"height_{height}", Call("COO2CSR", inputs), outputs, error)


def draws(op, count, seed=0):
    return list(itertools.islice(generate(op, seed), count))


def test_every_operator_has_a_generator():
    assert sorted(path.stem for path in PROJECT_CASES.glob("*.json")) == OPERATORS
    assert {op for _, op in DEPARTURES} <= set(OPERATORS)


@pytest.mark.parametrize("op", OPERATORS)
def test_draws_follow_the_seed_and_survive_a_file(op, tmp_path):
    write_cases(tmp_path / "cases.json", op, draws(op, 20))
    written = [case.to_json() for case in read_cases(tmp_path / "cases.json")]
    assert written == [case.to_json() for case in draws(op, 20)]
    assert [c["inputs"] for c in written] != [c.to_json()["inputs"] for c in draws(op, 20, seed=1)]


def test_draws_cover_the_dtypes():
    assert {case.call.tensor("values").dtype for case in draws("SparseReorder", 16)} == set(ALL)


def test_drawn_matrices_are_those_that_scipy_reads():
    for case in draws("CSRSparseMatrixToDense", 100):
        matrix = batched_csr.operand(case.call)
        shape, _, pointers, columns = (tensor.array for tensor in matrix[:4])
        if len(shape) == 2:
            read = sparse.csr_array((np.ones(len(columns)), columns, pointers), tuple(shape))
            assert np.array_equal(
                np.transpose(read.tocoo().coords), batched_csr.coordinates(matrix)
            )


@pytest.mark.parametrize(
    ("dtype", "data"),
    [
        ("float32", [0.1, "nan", "-inf", -0.0]),
        ("uint64", [2**64 - 1]),
        ("complex64", [[1.5, "inf"]]),
        ("string", ["größe", "a\0", {"base64": "/w=="}]),
    ],
)
def test_tensor_json_reads_back(dtype, data):
    tensor = {"dtype": dtype, "shape": [len(data)], "data": data}
    assert json.dumps(Tensor.from_json(tensor).to_json()) == json.dumps(tensor)


def test_a_fraction_is_not_an_integer():
    with pytest.raises(ValueError, match="does not fit"):
        Tensor.from_json({"dtype": "int32", "data": [1.5]})


@pytest.mark.parametrize(
    ("got", "want", "matches"),
    [
        (1.00005, 1, True),
        (1.001, 1, False),
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (1, np.inf, False),
        (np.nan, 1, False),
    ],
)
def test_floats_match_within_the_tolerance(got, want, matches):
    case = replace(case_of(1), outputs={"y": Tensor.of("float32", want)})
    assert (mismatch(case, {"y": Tensor.of("float32", got)}) is None) == matches


def test_eliminating_the_hub_of_a_star_first_fills_the_factor():
    star = np.array([[0, 1], [2, 0], [0, 3]])
    assert factor_size(star, [0, 1, 2, 3]) == 10
    assert factor_size(star, [3, 1, 2, 0]) == 7


def test_known_departures_are_recognised():
    cases = {case.name: case for case in read_cases(PROJECT_CASES / "SparseSoftmax.json")}
    assert "sorted order" in departure("tensorflow", cases["unsorted_stays_aligned"].call)
    assert departure("tensorflow", cases["large_logits"].call) is None


def test_compare_tells_the_verdicts_apart_and_outlives_the_peer(worker):
    cases = [
        case_of(CRASH, error="too high"),
        case_of(HANG, error="too high"),
        case_of(1, [0, 2]),
        case_of(-1, error="negative"),
        case_of(1, [0, 1]),
        case_of(-1, [0]),
        case_of(0, error="a row is out of range"),
        read_cases(PROJECT_CASES / "CSRMV.json")[0],
    ]
    expected = dict.fromkeys(Verdict, 1) | {Verdict.CRASHES: 2, Verdict.AGREES: 2}
    assert compare("stand-in", worker, cases) == expected


def test_recorded_cases_name_their_oracle_and_agree_with_it(worker):
    cases = record("stand-in", worker, "COO2CSR", count=8, seed=0)
    assert {case.oracle for case in cases} == {ORACLE}
    assert compare("stand-in", worker, cases) == {Verdict.AGREES: 8}
    assert record("stand-in", worker, "CSR2COO", count=1, seed=0) == []


def test_only_cases_without_an_expectation_are_filled_in(worker):
    assert fill_in("stand-in", worker, case_of(2)).outputs["output"].array.tolist() == [0, 2, 2]
    for case in case_of(2, [9]), case_of(2, error="why"), case_of(-1):
        assert fill_in("stand-in", worker, case) is case
