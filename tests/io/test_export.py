import csv
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgpath.io.export import check_table_path, write_table
from kgpath.support.errors import InputError
from kgpath.support.formulas import unguarded

PATHS = [{"edges": [["=a", "r", "é"]], "weight": 0.5}]
ROWS = [
    {"name": "=1+1", "score": -0.1234567890123456, "rank": -1, "paths": PATHS},
    {"name": 'Zoë,\t"007"\r', "score": None, "rank": 2, "paths": []},
]


def cells(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.TSV", "\t")])
def test_spreadsheets_get_text_numbers_and_json(tmp_path, name, separator):
    write_table(pd.DataFrame(ROWS), tmp_path / name)
    assert cells(tmp_path / name, separator) == [
        ["name", "score", "rank", "paths"],
        ["'=1+1", "-0.1234567890123456", "-1", json.dumps(PATHS, ensure_ascii=False)],
        [ROWS[1]["name"], "", "2", "[]"],
    ]


@pytest.mark.parametrize("text", ["+a", "-a", "@a", " =a", "\ta"])
def test_no_cell_or_column_name_is_a_formula(tmp_path, text):
    write_table(pd.DataFrame({text: [text]}), tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv") == [[f"'{text}"]] * 2


@given(st.text('x;,\t\n" =+@', min_size=1, max_size=8), st.sampled_from([".csv", ".tsv"]))
def test_no_separator_lays_a_formula_bare(tmp_path_factory, text, suffix):
    path, own = tmp_path_factory.getbasetemp() / f"split{suffix}", {".csv": ",", ".tsv": "\t"}[suffix]
    write_table(pd.DataFrame({"first": ["a"], "name": [text], "paths": [[{"edges": [text]}]]}), path)
    for separator in ",;\t":
        assert not [cell for row in cells(path, separator) for cell in row if cell.startswith(("=", "+", "@"))]
    _, name, paths = cells(path, own)[1]
    assert (unguarded(name), json.loads(paths)) == (text, [{"edges": [text]}])


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("t.json", lambda path: json.loads(path.read_bytes())),
        ("t.jsonl", lambda path: [json.loads(line) for line in path.read_bytes().splitlines()]),
        ("t.parquet", lambda path: pq.read_table(path).to_pylist()),
    ],
)
@pytest.mark.parametrize("rows", [ROWS, []])
def test_programs_get_exact_values(tmp_path, name, read, rows):
    write_table(pd.DataFrame(rows, columns=list(ROWS[0])), tmp_path / "new" / name)
    assert read(tmp_path / "new" / name) == rows


def test_numpy_values_become_json(tmp_path):
    write_table(pd.DataFrame({"a": [{"b": np.arange(2), "c": np.float32("inf")}]}), tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_bytes()) == [{"a": {"b": [0, 1], "c": None}}]


def test_refusals(tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.tsv, \.json, \.jsonl, \.parquet"):
        check_table_path(tmp_path / "t.xls")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        write_table(pd.DataFrame(ROWS), tmp_path / "file" / "t.csv")
