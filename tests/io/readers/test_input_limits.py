import gzip

import pandas as pd
import pytest
from sources import read_graph

from kgpath.io import limits
from kgpath.support.errors import InputError

ROWS = [(f"a{i}", "r", "b") for i in range(50)]
TEXT = "".join(",".join(row) + "\n" for row in ROWS)
FRAME = pd.DataFrame(ROWS, columns=["head", "relation", "tail"])


@pytest.fixture
def files(write, tmp_path):
    write(TEXT, "g.csv")
    write(gzip.compress(TEXT.encode() * 100), "g.csv.gz")
    write(FRAME.to_parquet(), "g.parquet")
    write(FRAME.to_json(orient="records", lines=True), "g.jsonl")
    write("".join(f"<e:{h}> <e:{r}> <e:{t}> . " for h, r, t in ROWS), "g.ttl")
    write(TEXT, "splits/train.csv")
    write(TEXT, "splits/test.csv")
    FRAME.to_excel(tmp_path / "g.xlsx", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("limit", "most", "name"),
    [
        (limits.FILE_BYTES, 100, "g.csv"),
        (limits.FILE_BYTES, 10_000, "g.csv.gz"),
        (limits.WORKBOOK_BYTES, 10_000, "g.xlsx"),
        (limits.WORKBOOK_CELLS, 100, "g.xlsx"),
        (limits.LINE_BYTES, 5, "g.csv"),
        (limits.LINE_BYTES, 20, "g.jsonl"),
        *((limits.ROWS, 49, name) for name in ("g.csv", "g.csv.gz", "g.parquet", "g.jsonl")),
        (limits.FACTS, 49, "g.ttl"),
        (limits.FACTS, 99, "splits"),
        (limits.TRIPLES, 1000, "g.csv"),
    ],
)
def test_limit(files, monkeypatch, limit, most, name):
    read_graph(files / name)
    monkeypatch.setattr(limit, "most", most)
    with pytest.raises(InputError, match=f"over the limit of {most:,}"):
        read_graph(files / name)


def test_a_file_that_unpacks_to_one_endless_line_is_refused_before_its_end(read):
    # The damaged end would give another message.
    content = gzip.compress(b"a,r,b\n") + gzip.compress(b"a" * 2**20) * 5000 + b"damaged"
    with pytest.raises(InputError, match=r"Line 2 of .* bytes a line"):
        read(content, "graph.csv.gz")
