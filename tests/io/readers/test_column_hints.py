"""A table whose columns are in doubt is refused with a `--columns` that reads it rightly."""

import pytest
from helpers import staff

import kgpath


def test_a_column_of_rare_notes_is_not_offered_as_the_relation(tmp_path):
    table = staff().set_axis(["Item", "Fact", "Value"], axis=1).assign(Notes="")
    table.loc[:3, "Notes"] = "check"
    table.to_csv(tmp_path / "sheet.csv", index=False)
    with pytest.raises(kgpath.InputError, match="--columns Item,Fact,Value reads 128 facts"):
        kgpath.load(tmp_path / "sheet.csv")


def test_labels_of_pairs_are_not_taken_for_two_relations(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("source,target,label\na,b,1\nb,c,0\nc,d,1\n")
    with pytest.raises(
        kgpath.InputError, match=r"which pairs are true.*source,target,label=label .*source,label,target "
    ):
        kgpath.load(path)
    pairs = kgpath.load(path, columns="1,2,label=3")
    assert (len(pairs.facts), len(pairs.refuted)) == (2, 1)
    assert len(kgpath.load(path, columns="1,3,2").relations) == 2
