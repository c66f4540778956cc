"""`sporadic score`."""

import bz2
import csv
import gzip
import io
import os
import pty
import random
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
import served_models as models
from deployment import PROGRAM, wait_until

import sporadic
from sporadic import ops

COMMAND = [PROGRAM, "score", "m.sporadic", "in.csv", "-o", "out.csv"]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attempt(graph, table, *options):
    graph.save("m.sporadic")
    Path("in.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    return subprocess.run(
        [*COMMAND, *map(str, options)], capture_output=True, text=True, timeout=200
    )


def score(graph, table, *options):
    ended = attempt(graph, table, *options)
    assert (ended.returncode, ended.stderr) == (0, "")
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def refusal(graph, table, *options):
    Path("out.csv").write_text("earlier")
    ended = attempt(graph, table, *options)
    assert ended.returncode == 1
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "m.sporadic", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"
    return ended.stderr


def mixed():
    return models.echo(
        text=["string", [None]], real=["float32", [None, 1]], whole=["int16", [None]]
    )


def test_columns_go_by_name():
    table = "whole,other,real, text,id\n1,x,2.5, a ,007\n2,x,,,008\n"
    assert score(mixed(), table, "--keep", "id") == [
        ["id", "same_text", "same_real", "same_whole"],
        ["007", "a", "2.5", "1"],
        ["008", "", "nan", "2"],
    ]
    assert score(mixed(), "real\n1\n", "--only", "same_real") == [["same_real"], ["1.0"]]


@pytest.mark.parametrize("shape", [[None, 4], [None, None], [None, 2, 2], [None, None, 2], None])
def test_a_matrix_has_numbered_columns(shape):
    assert score(models.echo(x=["int8", shape]), "x_3,x_0,x_2,x_1\n3,0,2,1\n") == [
        [f"same_x_{i}" for i in range(4)],
        list("0123"),
    ]


def test_defaults():
    graph = models.echo(
        x=["int8", [None, 3]], b=["bool", [None]], y=["float32", [None]], s=["string"]
    )
    table = "x_0,x_1,x_2,b,y,s\n,,5,,,\n"
    assert score(graph, table, "--default", 0)[1] == ["0", "0", "5", "0", "nan", ""]
    named = [f"--default={default}" for default in ("x=-1", "x_1=7", "b=true", "y=2", "s=a=b")]
    assert score(graph, table, *named)[1] == ["-1", "7", "5", "1", "2.0", "a=b"]
    assert 'the default of "x_0": 300 does not fit' in refusal(graph, table, "--default", "x=300")
    assert '"z" has a default, but feeds no input' in refusal(graph, table, "--default", "z=1")


def test_random_numbers_depend_on_neither_threads_nor_other_outputs():
    graph = sporadic.Graph()
    x = graph.input("x", "float32", [None])
    graph.output("y", ops.Dropout(x, graph.variable("rate", np.float32(0.5)), seed=1)[0])
    graph.output("x_again", x)
    table = "x\n" + "1\n" * 500
    first = [row[0] for row in score(graph, table, "--batch", 3)[1:]]
    assert set(first) == {"0.0", "2.0"}
    assert [row[0] for row in score(graph, table, "--batch", 3, "--only", "y")[1:]] == first


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dropout_is_refused_unless_it_is_off(dtype):
    def dropping(rate):
        graph = sporadic.Graph()
        graph.output("y", ops.Dropout(graph.input("x", "float32", [None]), dtype(rate))[0])
        return graph

    assert "(Dropout) drops elements at random" in refusal(dropping(0.5), "x\n1\n")
    assert score(dropping(0), "x\n1\n")[1] == ["1.0"]


def test_a_model_with_a_fixed_batch():
    rows = [[str(i)] for i in range(7)]
    table = "x\n" + "".join(f"{i}\n" for i in range(7))
    assert score(models.echo(x=["int8", [3]]), table)[1:] == rows


def test_no_rows_and_blank_lines():
    assert score(models.lookup(), "ids\n") == [["rows_0", "rows_1"]]
    one_column = score(models.echo(x=["string"]), "\nx\na\n\n\n \nb\n\n", "--batch", 2)
    assert one_column[1:] == [["a"], [""], [""], [" "], ["b"]]
    assert len(score(mixed(), "text,real,whole\n\na,1,1\n \n\nb,2,2")) == 3


@pytest.mark.parametrize("seed", range(12))
def test_any_text_in_any_dialect_comes_back_in_order(seed):
    rng = random.Random(seed)
    letters = ['"', ",", ";", "\t", "\n", "\r\n", " ", "a", "é", "😀", "b" * rng.choice([1, 300])]
    rows = [
        ["x" + "".join(rng.choices(letters, k=rng.randrange(6))), f"{i}.5", str(i % 999)]
        for i in range(rng.choice([3, 30_000]))
    ]
    text = io.StringIO()
    dialect = {
        "delimiter": rng.choice(",;\t"),
        "lineterminator": rng.choice(["\n", "\r\n", "\r"]),
        "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
    if dialect["lineterminator"] == "\r":
        dialect["quoting"] = csv.QUOTE_ALL  # Or Python leaves a line feed bare.
    csv.writer(text, **dialect).writerows([["text", "real", "whole"], *rows])
    table = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"]))
    if rng.random() < 0.5:
        table = gzip.compress(table[:20], 1) + gzip.compress(table[20:], 1)
    options = "--batch", rng.choice([7, 1000, 10**6]), "--threads", rng.choice([1, 3])
    assert score(mixed(), table, *options)[1:] == rows


def test_a_stated_separator_and_a_bare_quotation_mark():
    table = 'sep=|\ntext|real|whole\n5" disk|1|1\n7" disk, "new"|2|2\n'
    assert [row[0] for row in score(mixed(), table, "--batch", 1)[1:]] == [
        '5" disk',
        '7" disk, "new"',
    ]


def test_text_is_no_formula():
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", " =1", '=HYPERLINK("a","b")', "-inf"]
    harmless = ["-5", "-.5e3", "-", "a=b", "'x"]
    text = io.StringIO()
    csv.writer(text).writerows([["x", "=id"], *([cell, cell] for cell in formulas + harmless)])
    header, *rows = score(models.echo(x=["string"]), text.getvalue(), "--keep", "=id")
    assert header == ["'=id", "same_x"]
    assert rows == [[cell] * 2 for cell in [*("'" + formula for formula in formulas), *harmless]]
    header, *rows = score(models.echo(x=["string"]), text.getvalue(), "--keep", "=id", "--verbatim")
    assert (header[0], rows) == ("=id", [[cell] * 2 for cell in formulas + harmless])


@pytest.mark.parametrize("batch", [None, 4])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
def test_a_model_that_mixes_rows_is_refused(batch, dtype):
    graph = sporadic.Graph()
    x = graph.input("x", dtype, [batch])
    graph.output("same", x)
    graph.output("behind", ops.ReduceMax(x) - x)
    table = "x\n9\n1\n2\n"
    assert 'line 3: output "behind" depends on the other rows' in refusal(graph, table)
    assert len(score(graph, table, "--only", "same")) == 4
    if batch is None:
        assert [float(row[1]) for row in score(graph, table, "--batch", 1)[1:]] == [0, 0, 0]


def test_bzip2_is_named():
    attempt(models.lookup(), "ids\n1\n")
    Path("in.csv.bz2").write_bytes(bz2.compress(b"ids\n1\n"))
    ended = subprocess.run([*COMMAND[:3], "in.csv.bz2", *COMMAND[4:]], capture_output=True)
    assert b"unpack it, or use gzip" in ended.stderr


def test_other_kinds_of_result():
    attempt(models.lookup(), "ids\n1\n2\n")
    subprocess.run([*COMMAND[:-1], "out.tsv.gz", "--batch", "1"], check=True)
    assert (
        gzip.decompress(Path("out.tsv.gz").read_bytes()) == b"rows_0\trows_1\n2.0\t3.0\n4.0\t5.0\n"
    )
    for name, cause in ("in.csv", "would replace the table"), ("out.npy", "must end in .csv"):
        assert cause in subprocess.run([*COMMAND[:-1], name], capture_output=True, text=True).stderr
    assert Path("in.csv").read_text() == "ids\n1\n2\n"


START = b'text,real,whole\n"two\nlines",1,1\n' + b"a,1,1\n" * 3000


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (START + b"a,1,\n", 'line 3004, column "whole": the field is empty'),
        (START + b"a,1,1.5\na,x,1\n", 'line 3004, column "whole": 1.5 does not fit'),
        (START + b"a,1,40000\n" + START * 3, 'line 3004, column "whole": 40000 does not fit'),
        (START + b"a,NA,1\n", 'line 3004, column "real": "NA" is not a number'),
        (START + b"\xe9,1,1\n", 'line 3004, column "text": "\\xe9" is not UTF-8'),
        (START + b"a,1\n", 'line 3004, column "whole": the row has 2 fields'),
        (START + b"a,1,1,1\n", "line 3004, column 4: the row has 4 fields"),
        (START + b'a,"1,1\n', 'line 3004, column "real": a quotation mark is not closed'),
        (START + b'a,"1"2,1\n', 'line 3004, column "real": a quotation mark'),
        (gzip.compress(START)[:-9], "gzip data is damaged or cut short"),
        (b"", "it is empty"),
        (START.decode().encode("utf-16"), "it is UTF-16"),
        (b"text,Real,whole\n", 'line 1: input "real", float32[?, 1]: unknown column "real"'),
        (b"text,real,whole,real\n", 'two columns are named "real"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_has_its_place_and_leaves_nothing(table, message):
    printed = refusal(mixed(), table)
    assert printed.startswith("sporadic: in.csv: ")
    assert message in printed


def test_a_value_that_the_model_refuses_has_its_place():
    graph = sporadic.Graph()
    graph.output("y", ops.Gather(models.TABLE, graph.input("ids", "int64", [None, 3])))
    table = "ids_0,ids_1,ids_2\n" + "1,2,3\n" * 1500 + "1,10,3\n" + "1,2,99\n" * 2000
    assert 'line 1502, column "ids_1": node' in refusal(graph, table)


def test_models_and_options_that_do_not_fit():
    assert "freeze" in refusal(models.training(), "x\n1\n")
    assert "only dense inputs that have rows" in refusal(models.counting(), "steps\n1\n")
    assert "no table of 2 rows" in refusal(models.zeros(), "shape\n3\n4\n")
    assert "x_1 is missing" in refusal(models.echo(x=["int8", [None, 2]]), "x_0\n1\n")
    assert "x_2 is missing" in refusal(models.echo(x=["int8"]), "x_0,x_1,x_3\n1,2,3\n")
    assert '--keep: unknown column "id"' in refusal(models.lookup(), "ids\n1\n", "--keep", "id")
    assert "two columns" in refusal(models.lookup(), "ids,rows_0\n1,1\n", "--keep", "rows_0")
    assert "is a quotation mark not closed" in refusal(models.lookup(), b'ids\n"' + bytes(70 << 20))


def test_a_stream_takes_constant_memory_shows_progress_and_stops_cleanly():
    models.lookup().save("m.sporadic")
    os.mkfifo("in.csv")
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    rows = "".join(f"{i % 10},{'x' * 200}\n" for i in range(50_000)).encode()
    with subprocess.Popen(COMMAND, stderr=terminal) as process, Path("in.csv").open("wb") as pipe:
        pipe.write(b"ids,note\n")
        memory = []
        for _ in range(12):
            pipe.write(rows)
            pipe.flush()
            memory.append(psutil.Process(process.pid).memory_info().rss)
        assert b" rows, " in os.read(screen, 1000)
        if "SPORADIC_PROGRAM" not in os.environ:  # A sanitizer keeps what is freed.
            assert np.ptp(memory[1:]) < 10_000_000
        process.terminate()
        wait_until(lambda: process.poll() is not None)
    assert process.returncode == 1
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "m.sporadic"]
    os.close(screen)
    os.close(terminal)
