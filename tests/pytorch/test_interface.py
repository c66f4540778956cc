"""What a user of the PyTorch importer sees: names, refusals, checks, the proof and the command."""

import logging
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch_helpers import ANY, Function, assert_agrees, export

import sporadic
from sporadic.import_torch import main
from sporadic.importing.rows import batches_of
from sporadic.importing.torch.rules import COMPLEX_RULES, RULES, Rule

ROOT = Path(__file__).parents[2]


class Ranker(nn.Module):
    def __init__(self):
        super().__init__()
        self.items = nn.Embedding(9, 2)
        self.head = nn.Sequential(nn.Linear(2, 1), nn.Tanh())

    def forward(self, x, scale=2):
        score = self.head(self.items(x["history"]).sum(1) * x["price"][:, None])
        return {"score": score * scale, "nothing": None, "count": x["history"].count_nonzero(1)}


@pytest.fixture(scope="module")
def ranker():
    torch.manual_seed(0)
    x = {"history": torch.randint(9, (4, 2)), "price": torch.rand(4)}
    rows = {0: torch.export.Dim("rows", max=2000)}
    dims = {"x": dict.fromkeys(x, rows), "scale": None}
    return torch.export.export(Ranker().eval(), (x,), {"scale": 3}, dynamic_shapes=dims)


@pytest.fixture(scope="module")
def saved(ranker, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.pt2"
    torch.export.save(ranker, path)
    return path


def refusal(program, **options):
    with pytest.raises(sporadic.Error) as raised:
        sporadic.from_torch(program, **options)
    return str(raised.value)


def test_names(ranker):
    graph = sporadic.from_torch(ranker)
    assert {name: (x.dtype, x.shape) for name, x in graph.inputs.items()} == {
        "x_history": ("int64", (None, 2)),
        "x_price": ("float32", (None,)),
    }
    assert list(graph.outputs) == ["output_0", "output_1"]
    assert not graph.variables
    assert all(name in str(graph) for name in ("items_weight", "head_0_bias", "head_1/tanh"))


@pytest.mark.parametrize(
    ("history", "rows", "message"),
    [
        ([[1, 2]], 2, "dim 0 of x_price must match dim 0 of x_history"),
        ([[1, 2]] * 2001, 2001, "must be at most 2000"),
        ([[1, 9]], 1, "items/embedding"),
        ([[1, -1]], 1, "items/embedding"),
    ],
)
def test_what_pytorch_refuses_fails_the_run(ranker, history, rows, message):
    session = sporadic.Session(sporadic.from_torch(ranker))
    with pytest.raises(sporadic.Error, match=message):
        session.run({"x_history": history, "x_price": [1.0] * rows})


def test_a_dim_that_is_derived_from_another_is_checked():
    half = torch.export.Dim("half")
    module, _ = export(lambda x, y: x.view(-1, 2).sum(1) + y, torch.ones(6), torch.ones(3))
    dims = (({0: 2 * half}, {0: half}),)
    program = torch.export.export(module, (torch.ones(6), torch.ones(3)), dynamic_shapes=dims)
    session = sporadic.Session(sporadic.from_torch(program))
    assert session.run({"inputs_0": [1, 2, 3, 4], "inputs_1": [4, 0]})["output_0"].tolist() == [
        7,
        7,
    ]
    with pytest.raises(sporadic.Error, match="dim 0 of inputs_1 must match"):
        session.run({"inputs_0": [1, 2, 3, 4], "inputs_1": [4, 0, 0]})


def test_a_branch_that_the_export_took_by_a_size_is_checked():
    def function(x):
        return x + 1 if x.shape[0] % 3 == 1 else x

    session = sporadic.Session(sporadic.from_torch(export(function, torch.ones(7))[1]))
    assert session.run({"inputs_0": [1] * 4})["output_0"].tolist() == [2] * 4
    with pytest.raises(sporadic.Error, match="the export assumes that"):
        session.run({"inputs_0": [1] * 5})

    session = sporadic.Session(sporadic.from_torch(export(function, torch.ones(8))[1]))
    with pytest.raises(sporadic.Error, match="the export assumes that"):
        session.run({"inputs_0": [1]})


def test_an_assertion_stays_a_check():
    def first_rows(x, count):
        torch._check(count.item() <= 3)
        return x[: count.item()]

    _, program = export(first_rows, torch.ones(7), torch.tensor(2))
    session = sporadic.Session(sporadic.from_torch(program))
    assert session.run({"inputs_0": [1] * 9, "inputs_1": 3})["output_0"].shape == (3,)
    with pytest.raises(sporadic.Error, match="<= 3"):
        session.run({"inputs_0": [1] * 9, "inputs_1": 4})


def test_an_int_that_varies_is_an_input():
    module, _ = export(lambda x, k: x.topk(k)[0], torch.ones(7), 3)
    program = torch.export.export(module, (torch.ones(7), 3), dynamic_shapes=(([ANY], ANY),))
    session = sporadic.Session(sporadic.from_torch(program))
    assert session.run({"inputs_0": [1, 5, 2, 4], "inputs_1": 2})["output_0"].tolist() == [5, 4]


def test_one_message_lists_all_that_is_unsupported():
    def odd(x):
        x.digamma()  # No result needs it.
        return x.inverse() + x.erfinv() * (-x).erfinv(), x.to(torch.float8_e5m2), x * 1j

    lines = refusal(export(odd, torch.eye(2))[1]).splitlines()
    assert lines[0] == "the model has unsupported operations:"
    assert '  aten.linalg_inv_ex.default, at node "linalg_inv_ex"' in lines
    assert '  aten.erfinv.default, at node "erfinv" and 1 more' in lines
    assert any("the dtype float8_e5m2 is not supported" in line for line in lines)
    assert any(re.match("  Output, .*complex64 is not supported", line) for line in lines)
    assert not any("digamma" in line for line in lines)


@pytest.mark.parametrize("layer", [nn.Dropout(), nn.BatchNorm1d(2), nn.GRU(2, 2, 2, dropout=0.5)])
def test_a_model_in_training_is_refused(layer):
    assert "eval()" in refusal(torch.export.export(layer, (torch.ones(3, 2),)))


def test_only_a_program_is_taken():
    assert refusal(nn.ReLU()) == "got a ReLU; expected what torch.export.export returns"


def test_a_wrong_rule_is_caught_at_its_node(ranker, monkeypatch):
    monkeypatch.setitem(RULES, "tanh", Rule(lambda g, x: g.Sigmoid(x), ()))
    assert refusal(ranker).startswith(
        'the graph differs from PyTorch on the example inputs, first at node "head.1/tanh" '
        "(aten.tanh.default): element [0, 0] is"
    )


def test_the_comparison_may_be_left_out(saved, tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "tanh", Rule(lambda g, x: g.Sigmoid(x), ()))
    paths = [str(saved), str(tmp_path / "model.sporadic")]
    assert (main(paths), main([*paths, "--no-verify"])) == (1, 0)


def test_a_wrong_rule_is_caught_before_a_top_k(monkeypatch):
    monkeypatch.setitem(RULES, "sin", Rule(lambda g, x: g.Cos(x), ()))
    _, program = export(lambda x: x.sin().topk(2)[1], torch.arange(5.0))
    assert 'first at node "sin"' in refusal(program)


def test_a_wrong_rule_within_a_branch_is_caught_before_a_sort(monkeypatch):
    monkeypatch.setitem(RULES, "sin", Rule(lambda g, x: g.Cos(x), ()))

    def both(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: -x, (x,)).sort()

    assert 'first at node "cond" (cond)' in refusal(export(both, torch.arange(5.0))[1])


def test_rounding_may_decide_a_step_or_an_order(caplog):
    torch.manual_seed(0)
    layer, x = nn.Linear(256, 256), torch.randn(64, 256)
    steps = export(lambda m, x: (m.layer(x) * 100000).long(), x, layer=layer)[1]
    unordered = export(lambda x: x.sin().topk(20, sorted=False), torch.randn(4, 300))[1]
    with caplog.at_level(logging.INFO, "sporadic"):
        sporadic.from_torch(steps), sporadic.from_torch(unordered)
        sporadic.from_torch(export(lambda x: x.topk(20), torch.zeros(4, 300).long())[1])
    assert caplog.text.count("but for rounding") == 3


def test_a_rule_that_cannot_be_replayed_is_caught_in_the_result(monkeypatch):
    monkeypatch.setitem(COMPLEX_RULES, "mul", Rule(lambda g, x, y: x, ()))
    _, program = export(lambda x: (torch.complex(x, x) * 2).abs(), torch.ones(3))
    assert 'in the output "output_0"' in refusal(program)


def test_given_inputs_catch_what_the_examples_miss(monkeypatch):
    monkeypatch.setitem(RULES, "abs", Rule(lambda g, x: x, ()))
    _, program = export(torch.abs, torch.ones(3))
    sporadic.from_torch(program, verify={"inputs_0": torch.ones(4)})
    assert 'on the given inputs, first at node "abs_1"' in refusal(
        program, verify={"inputs_0": [1, -1]}
    )
    assert refusal(program, verify={"x": [1]}) == "verify has ['x']; expected ['inputs_0']"
    assert "first at node" in refusal(program, verify=(-torch.ones(2),))
    assert "must be a path, or a dict or a tuple" in refusal(program, verify=torch.ones(2))


def test_a_table_with_a_max_norm_is_left_as_it_was_and_has_no_other_reader():
    table, i = nn.Embedding(3, 2, max_norm=0.1), torch.tensor([0, 1, 2])
    _, program = export(lambda m, i: m.table(i) + m.table(i.flip(0)), i, table=table)
    weight = table.weight.clone()
    sporadic.from_torch(program)
    assert torch.equal(table.weight, weight)
    assert "max_norm is not supported in training" in refusal(program, trainable=True)
    _, program = export(lambda m, i: m.table(i) @ m.table.weight.T, i, table=table)
    assert refusal(program).startswith("the table table.weight has a max_norm")


def test_examples_that_cannot_serve_are_refused():
    x = torch.ones(3)
    assert "had the same tensor as their example" in refusal(export(torch.sub, x, x)[1])
    assert "meta" in refusal(export(torch.neg, x.to("meta"))[1])


def test_an_input_keeps_its_name_beside_a_weight():
    _, program = export(lambda m, x: x * m.inputs_0, torch.ones(2), inputs_0=torch.ones(2))
    graph = sporadic.from_torch(program, trainable=True)
    assert (list(graph.inputs), list(graph.variables)) == (["inputs_0"], ["inputs_0_1"])


def test_a_strict_export_has_its_guards_checked():
    module = Function(lambda m, x: x + m.places[: x.shape[0]], places=torch.arange(9.0))
    program = torch.export.export(module, (torch.ones(4),), dynamic_shapes=(([ANY],),), strict=True)
    session = sporadic.Session(sporadic.from_torch(program))
    assert session.run({"inputs_0": [1, 1]})["output_0"].tolist() == [1, 2]
    with pytest.raises(sporadic.Error, match=r"<=? 9"):
        session.run({"inputs_0": [1] * 10})


def test_a_size_that_follows_from_a_dim_may_be_one():
    def pool(m, ids, offsets, x):
        return m.bag(ids, offsets) + 1, x[1:] - x[:-1]

    bag = nn.EmbeddingBag(9, 2, include_last_offset=True)
    module, program = export(
        pool, torch.arange(7), torch.tensor([0, 1, 3, 7]), torch.ones(5), bag=bag
    )
    one = torch.tensor([4]), torch.tensor([0, 1]), torch.tensor([1.0, 3])
    assert_agrees(sporadic.from_torch(program, verify=one), module, [one])


def test_squeeze_keeps_a_batch_of_one_and_refuses_another_dim_of_one():
    _, program = export(lambda x: x.squeeze().softmax(-1), torch.ones(3, 4))
    session = sporadic.Session(sporadic.from_torch(program, verify=(torch.ones(1, 2),)))
    assert session.run({"inputs_0": [[1, 1]]})["output_0"].tolist() == [[0.5, 0.5]]
    with pytest.raises(sporadic.Error, match="does not squeeze dim 1"):
        session.run({"inputs_0": [[1], [2]]})


@pytest.mark.parametrize("function", [lambda x: x.narrow(0, 0, 2), lambda x: x.unfold(0, 2, 1)])
def test_a_dim_of_one_is_too_short_for_two(function):
    session = sporadic.Session(sporadic.from_torch(export(function, torch.ones(5))[1]))
    with pytest.raises(sporadic.Error, match="short"):
        session.run({"inputs_0": [1]})


def test_the_proof_leaves_the_examples_as_they_were():
    x = torch.ones(2)
    _, program = export(lambda x: x.add_(1) * 2, x)
    sporadic.from_torch(program)
    assert x.tolist() == [1, 1]


def test_an_example_may_be_a_view():
    _, program = export(lambda x: x.reshape(-1), torch.ones(5, 9)[1:, :6])
    session = sporadic.Session(sporadic.from_torch(program))
    assert session.run({"inputs_0": [[1, 2]]})["output_0"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "table",
    [
        b'x_history,x_price,note\n"[1, 2]",0.5,a\n"[3,8]",2,\n',
        b"\xef\xbb\xbfx_price,x_history_1,x_history_0\r\n 0.5,2,1.0\r\n2e0,8,3\r\n",
        b"X_PRICE;X_History\n;\n0.5;[1, 2]\n;\n",
    ],
)
def test_the_command_verifies_rows(saved, tmp_path, capsys, table):
    rows, model = tmp_path / "rows.csv", tmp_path / "model.sporadic"
    rows.write_bytes(table)
    assert main([str(saved), str(model), "--verify", str(rows), "--trainable"]) == 0
    assert "the graph agrees with PyTorch on the given inputs" in capsys.readouterr().err
    assert list(sporadic.load(model).variables) == ["items_weight", "head_0_weight", "head_0_bias"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("x_history_0,x_history_1\n1,2\n", 'must have one column "x_price"; it has x_history_0, '),
        ("x_history,x_price\n", "has 0 rows"),
        ("", "rows.csv"),
        ('x_history,x_price\n"[1,2]",1\n"[1,2]",dear\n', 'row 2, column "x_price": "dear" is not'),
        ('x_history,x_price\n"[1,2.5]",1\n', 'row 1, column "x_history": "[1,2.5]" is not int64'),
        ('x_history,x_price\n"[1,2]",1\n[1],1\n', 'the rows of "x_history" must all have'),
        ('x_history,x_price\n"[1,2]",[null]\n', '"[null]" is not float32'),
        ('x_history,x_price\n"[1,99]",1\n', "PyTorch refuses the given inputs"),
    ],
)
def test_bad_rows_are_refused(ranker, tmp_path, table, message):
    (tmp_path / "rows.csv").write_text(table)
    assert message in refusal(ranker, verify=tmp_path / "rows.csv")


def test_lists_in_cells_give_several_dims(tmp_path):
    (tmp_path / "rows.tsv").write_text("inputs_0\tINPUTS_0\n[[1, 2, 3], [4, 5, 6]]\t0\n")
    graph = sporadic.from_torch(export(torch.neg, torch.ones(2, 3, 4))[1])
    [[x]] = batches_of(tmp_path / "rows.tsv", graph)
    assert x.tolist() == [[[1, 2, 3], [4, 5, 6]]]


def test_a_list_spells_its_numbers_as_a_cell_does(tmp_path):
    words = ["inf", "-Infinity", "+INF", "NaN", "-nan", "1E3"]
    (tmp_path / "rows.tsv").write_text(f"inputs_0\n[{', '.join(words)}]\n")
    graph = sporadic.from_torch(export(torch.neg, torch.ones(2, 3))[1])
    [[x]] = batches_of(tmp_path / "rows.tsv", graph)
    np.testing.assert_array_equal(x, [list(map(float, words))])


def test_the_command_refuses_what_is_no_export(saved, tmp_path, capsys):
    whole = saved.read_bytes()
    weights = whole.index(
        torch.export.load(saved).state_dict["items.weight"].data.numpy().tobytes()
    )
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "flipped").write_bytes(whole[:weights] + b"1234" + whole[weights + 4 :])
    torch.save(nn.Linear(1, 1).state_dict(), tmp_path / "state")
    causes = {"cut": "zip", "flipped": "is damaged", "state": "torch.export.save", "no": "No such"}
    for name, cause in causes.items():
        assert main([str(tmp_path / name), str(tmp_path / "model.sporadic")]) == 1
        assert re.match(f"error: PyTorch cannot load .*{name}: .*{cause}", capsys.readouterr().err)
    assert not (tmp_path / "model.sporadic").exists()
    assert main([str(saved), str(saved)]) == 1
    assert saved.read_bytes() == whole


def test_the_command_says_that_pytorch_is_missing():
    hide = "import runpy, sys; sys.modules['torch'] = None"
    start = "runpy.run_module('sporadic.import_torch', run_name='__main__')"
    command = [sys.executable, "-c", f"{hide}; {start}", "model.pt2", "graph.json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("error: importing a model needs PyTorch: pip install torch")


def test_a_large_model_shows_progress(caplog):
    table = nn.Embedding.from_pretrained(torch.zeros(65_000_000, 1))
    program = torch.export.export(table, (torch.tensor([0, 1]),))
    with caplog.at_level(logging.INFO, "sporadic"):
        sporadic.from_torch(program)
    assert [text for logger, _, text in caplog.record_tuples if logger == "sporadic"] == [
        "found 260 MB of weights",
        "making the graph",
        "comparing the graph with PyTorch",
        "the graph agrees with PyTorch on the example inputs",
    ]


@pytest.mark.parametrize("page", ["import-pytorch", "import-checks", "within-pytorch"])
def test_the_manuals_examples_run(page):
    torch.manual_seed(0)
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)
    exec(example, {})


def test_scoring_by_a_table_does_not_copy_it():
    _, program = export(
        lambda m, x: x @ m.items.weight.T, torch.ones(2, 3), items=nn.Embedding(99, 3)
    )
    assert "Transpose" not in str(sporadic.from_torch(program))


def test_the_graph_keeps_the_weights_of_the_import():
    layer = nn.Linear(300, 1, bias=False)
    nn.init.ones_(layer.weight)
    graph = sporadic.from_torch(torch.export.export(layer, (torch.ones(1, 300),)))
    nn.init.zeros_(layer.weight)
    assert sporadic.Session(graph).run({"input": np.ones((1, 300), "f")})["output_0"] == 300
