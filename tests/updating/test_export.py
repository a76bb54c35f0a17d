"""The clean graph as a file."""

from pathlib import Path

import pytest
from updated import FACTS, MISSING, STORED, decide, decide_pair, sides_of, trained, write

import kgpath
from kgpath.cli import main
from kgpath.support.errors import InputError

NEW = ("newcomer", "memberOf", "team 2")


def exported(name="clean.csv"):
    kgpath.open_run("run").export(out=name, overwrite=True)
    return set(sides_of(kgpath.load(name)))


def test_without_decisions_it_is_the_whole_graph_and_no_review_file_is_made(run):
    with pytest.raises(SystemExit, match="0"):
        main(["export", "run", "--out", "clean.xlsx"])
    assert set(sides_of(kgpath.load("clean.xlsx"))) == set(FACTS)
    assert not Path("run.reviews.sqlite").exists()


def test_decisions_and_changes_to_the_file_count_before_an_update_as_after_it(run):
    decide(MISSING, "accepted")
    decide(STORED, "rejected")
    write([*FACTS, NEW])
    clean = {*FACTS, MISSING, NEW} - {STORED}
    assert exported() == clean
    kgpath.update("run")
    assert exported() == clean


def test_accepted_duplicates_must_be_merged_first():
    write([*FACTS, ("P. One", "likes", "firm 0")])
    trained()
    decide_pair("person 1", "P. One", "accepted")
    with pytest.raises(InputError, match="kgpath update"):
        exported()
    kgpath.update("run")
    assert exported() == {*FACTS, ("person 1", "likes", "firm 0")}


def test_it_never_replaces_the_file_that_the_run_reads(run):
    before = Path("graph.csv").read_bytes()
    with pytest.raises(InputError):
        exported("graph.csv")
    assert Path("graph.csv").read_bytes() == before
