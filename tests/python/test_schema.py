"""The JSON Schema of graph files accepts what the library reads, and finds what it refuses."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import sporadic
from sporadic import _core

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs/graph.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
EXAMPLE = re.findall(r"```json\n(.*?)```", (ROOT / "docs/files.md").read_text(), re.S)[0]


def test_it_knows_the_dtypes():
    Draft202012Validator.check_schema(SCHEMA)
    assert sorted(SCHEMA["$defs"]["dtype"]["enum"]) == sorted(_core.DTYPES)


def test_it_accepts_our_graphs_and_their_saved_forms(tmp_path):
    (tmp_path / "manual.json").write_text(EXAMPLE)
    written = [*ROOT.glob("examples/*/graph.json"), *ROOT.glob("tests/fuzz/seeds/graph/*")]
    for path in [
        *written,
        ROOT / "tests/io/fixtures/graph_v1/graph.json",
        tmp_path / "manual.json",
    ]:
        VALIDATOR.validate(json.loads(path.read_text()))
        sporadic.load(path).save(tmp_path / "saved.json")
        VALIDATOR.validate(json.loads((tmp_path / "saved.json").read_text()))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"version": 1', '"version": 2'),
        ('"constants"', '"constant"'),
        ('"csr"', '"csc"'),
        ('"dtype": "float32", "shape"', '"shape"'),
        ('"name": "product"', '"name": "a.b"'),
        ('["a", "w"]', '["a[", "w"]'),
        ('["a", "w"]', '["a", {}]'),
        ('"data"', '"values"'),
    ],
)
def test_both_refuse_a_slip(tmp_path, right, wrong):
    text = EXAMPLE.replace(right, wrong)
    assert not VALIDATOR.is_valid(json.loads(text))
    (tmp_path / "graph.json").write_text(text)
    with pytest.raises(sporadic.Error):
        sporadic.load(tmp_path / "graph.json")
