import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import write_splits

import kgpath
from kgpath.answering import duplicates as answering
from kgpath.cli import main
from kgpath.matching.by_meaning import TextModel
from kgpath.storage.pair_decisions import Pair
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions, default_reviews

EXAMPLES = Path(__file__).parents[2] / "examples"
EXTRACTED = EXAMPLES / "extracted.csv"
TWINS = {
    "Amara Okonkwo": "A. Okonkwo",
    "Bjorn Halvorsen": "Björn Halvorsen",
    "Carmen Quintero": "Dr. Carmen Quintero",
    "Dmitri Volodin": "Dmitry Volodin",
    "Hiroshi Takemura": "Takemura",
    "Ingrid Solberg": "Solberg, Ingrid",
    "Keiko Nakashima": "Keiko Nakashma",
    "Tarnwick Institute of Marine Biology": "TIMB",
    "University of Belmouth": "Belmouth University",
    "Lindqvik Polar Research Centre": "Lindqvik Polar Research Center",
    "Royal Vasterholm Academy": "Vasterholm Academy",
    "astronomy": "Astronomy",
}


@pytest.fixture(autouse=True)
def _without_the_text_extra(monkeypatch):
    monkeypatch.setattr(answering, "is_installed", lambda: False)


@pytest.fixture(scope="module")
def facts():
    return pd.read_csv(EXTRACTED).set_axis(["head", "relation", "tail"], axis=1)


@pytest.fixture(scope="module")
def clean(facts):
    return facts.replace({variant: name for name, variant in TWINS.items()})


def pairs_of(table):
    return list(zip(table["first"], table["second"], strict=True))


def row_of(table, *keys):
    (row,) = [row for row in table.to_dict("records") if {row["first_id"], row["second_id"]} == set(keys)]
    return row


def split(facts, name, twin):
    """With every second fact of `name` given to the twin."""
    facts = facts.copy()
    for end in ("head", "tail"):
        facts.loc[facts.index[facts[end] == name][::2], end] = twin
    return facts


def test_the_twins_of_an_extracted_graph_are_listed_and_nothing_else(facts):
    table = kgpath.duplicates(facts)
    assert sorted(pairs_of(table)) == sorted(TWINS.items())
    assert table.probability.is_monotonic_decreasing
    assert row_of(table, "Hiroshi Takemura", "Takemura")["for"][0] == "one name is the end of the other"


def test_the_order_of_the_rows_changes_nothing(facts):
    shuffled = facts.sample(frac=1, random_state=0)
    assert kgpath.duplicates(shuffled, top=30).equals(kgpath.duplicates(facts, top=30))


@pytest.mark.parametrize("of", ["entities", "relations"])
def test_a_clean_graph_with_numbered_names_has_none(of):
    assert kgpath.duplicates(EXAMPLES / "staff.csv", of=of, top=1).probability[0] < 0.2


def test_a_lone_duplicate_is_found(clean):
    table = kgpath.duplicates(split(clean, "Greta Lindgren", "Greta Lindgrn"))
    assert list(map(set, pairs_of(table))) == [{"Greta Lindgren", "Greta Lindgrn"}]


def test_namesakes_with_two_birthplaces_stay_apart(facts):
    names = pd.DataFrame({"id": ["Farid Haddad", "Nadia Mansour", "Oskar Wendt"], "name": "Kim Park"})
    table = kgpath.duplicates(facts, names=names, top=10_000)
    row = row_of(table, "Nadia Mansour", "Oskar Wendt")
    assert row["probability"] < 0.2
    assert any(reason.startswith("they differ where most have one answer") for reason in row["against"])


@pytest.mark.parametrize(
    ("column", "values", "reason"),
    [
        ("type", ["person", "ship"], "their types differ"),
        ("born", ["1950-03-01", "1981-07-30"], "they differ in born (1950 and 1981)"),
        ("height", [150, 199], "they differ in height (150 and 199)"),
    ],
)
def test_conflicting_attributes_count_against_a_pair(facts, column, values, reason):
    pair = "Dmitri Volodin", "Dmitry Volodin"

    def judged(values):
        names = pd.DataFrame(
            {
                "id": [*pair, "Oskar Wendt"],
                "name": "",
                column: [*values, "2000-01-01" if column == "born" else values[1]],
            }
        )
        return row_of(kgpath.duplicates(facts, names=names, top=100), *pair)

    apart = judged(values)
    assert apart["probability"] < judged(values[:1] * 2)["probability"] - 0.15
    assert any(text.startswith(reason) for text in apart["against"])


def test_a_link_between_the_two_counts_against_them(facts):
    pair = "Dmitri Volodin", "Dmitry Volodin"
    linked = pd.concat([facts, pd.DataFrame([(pair[0], "supervised", pair[1])], columns=facts.columns)])
    row = row_of(kgpath.duplicates(linked, top=100), *pair)
    assert "a fact links the two: Dmitri Volodin -supervised-> Dmitry Volodin" in row["against"]
    assert row["probability"] < row_of(kgpath.duplicates(facts), *pair)["probability"] - 0.15


@pytest.mark.parametrize("prefix", ["C", ""])
def test_a_shared_code_joins_unlike_names(clean, prefix):
    facts = split(clean, "Greta Lindgren", "Margit Ek")
    people = sorted(set(facts["head"][facts.relation == "studies"]) - {"Greta Lindgren", "Margit Ek"})
    people += ["Greta Lindgren", "Margit Ek"]
    codes = [f"{prefix}{4000123400001 + 37 * min(at, len(people) - 2)}" for at in range(len(people))]
    table = kgpath.duplicates(facts, names=pd.DataFrame({"id": people, "name": people, "card": codes}))
    assert "both have the same card" in row_of(table, "Greta Lindgren", "Margit Ek")["for"]


def test_a_household_is_not_one_person(clean):
    facts = clean.replace({"Oskar Wendt": "Oskar Lindgren"})
    people = sorted(set(facts["head"][facts.relation == "studies"]) | {"Greta Lindgren", "Oskar Lindgren"})
    addresses = [f"{name.split()[1]} House" for name in people]
    assert kgpath.duplicates(facts, names=pd.DataFrame({"id": people, "name": people, "address": addresses})).empty


@pytest.mark.parametrize(
    ("name", "other", "is_listed"),
    [
        ("Rig 40", "Rig 40 Pro", False),
        ("oak to elm adapter", "elm to oak adapter", False),
        ("Halcyon", "Halcyon Ltd.", True),
    ],
)
def test_conventions_of_names_outweigh_alike_facts(clean, name, other, is_listed):
    facts = split(clean.replace({"Greta Lindgren": name}), name, other)
    assert len(kgpath.duplicates(facts)) == is_listed


def test_a_third_spelling_is_no_rival():
    rows = [("Halcyon", "in", "Oslo"), ("halcyon", "makes", "kites"), ("Halcyon Corp.", "led by", "Ana")]
    assert len(kgpath.duplicates(pd.DataFrame(rows, columns=["head", "relation", "tail"]))) == 3


def test_what_the_graph_says_of_a_pair_holds(facts):
    stated = [("Oskar Wendt", "owl:sameAs", "Priya Raghavan"), ("astronomy", "owl:differentFrom", "Astronomy")]
    table = kgpath.duplicates(pd.concat([facts, pd.DataFrame(stated, columns=facts.columns)]))
    assert row_of(table, "Oskar Wendt", "Priya Raghavan")["probability"] > 0.9
    assert "astronomy" not in {*table["first"], *table["second"]}


def test_text_vectors_find_a_synonym(clean, monkeypatch):
    def encode(texts):
        meanings = [text.replace("stargazing", "astronomy") for text in texts]
        return np.eye(len(texts))[[meanings.index(meaning) for meaning in meanings]]

    facts = split(clean, "astronomy", "stargazing")
    by_spelling = row_of(kgpath.duplicates(facts, top=10_000), "astronomy", "stargazing")
    monkeypatch.setattr(answering, "_text_model", lambda name: TextModel(encode, 1000))
    by_meaning = row_of(kgpath.duplicates(facts, top=1), "astronomy", "stargazing")
    assert by_meaning["for"][0] == "the names mean much the same"
    assert by_meaning["probability"] > max(0.5, by_spelling["probability"])


def test_a_text_model_that_is_named_must_load(facts, tmp_path):
    with pytest.raises(kgpath.InputError, match="no text model"):
        kgpath.duplicates(facts, text_model=str(tmp_path))


def test_the_reasoner_believes_a_twins_facts_and_doubts_a_strangers(facts):
    table = kgpath.duplicates(facts, top=20)
    assert any("the reasoner would believe" in text for text in row_of(table, "Hiroshi Takemura", "Takemura")["for"])
    strangers = row_of(table, "marine biology", "Tarnwick Institute of Marine Biology")
    assert any("the reasoner doubts" in text for text in strangers["against"])


def test_synonymous_and_inverse_relations(facts):
    table = kgpath.duplicates(facts, of="relations", top=3)
    assert set(zip(table["first"], table["second"], table["inverse"], strict=True)) == {
        ("was born in", "born in", False),
        ("works at", "is working at", False),
        ("supervised", "was supervised by", True),
    }


def test_an_inverse_of_an_unlike_name_is_found_and_a_special_case_is_not():
    facts = pd.read_csv(EXAMPLES / "staff.csv")
    employs = (
        facts[facts.relation == "worksFor"].rename(columns={"head": "tail", "tail": "head"}).assign(relation="employs")
    )
    (row,) = kgpath.duplicates(pd.concat([facts, employs]), of="relations").to_dict("records")
    assert {row["first"], row["second"]} == {"worksFor", "employs"}
    assert row["inverse"]
    assert row["probability"] > 0.9


@pytest.mark.parametrize("rows", [[("a", "r", "b")], [("a", "r", "a")], [("_:a", "1", "_:b"), ("_:b", "2", "!")]])
@pytest.mark.parametrize("of", ["entities", "relations"])
def test_a_graph_of_next_to_nothing(rows, of):
    assert kgpath.duplicates(pd.DataFrame(rows, columns=["head", "relation", "tail"]), of=of).empty


def test_test_facts_are_no_evidence(facts, tmp_path):
    train = facts.to_numpy().tolist()
    tables = [
        kgpath.duplicates(write_splits(tmp_path / name, train=train, valid=train[:0], test=[test]), top=20)
        for name, test in (
            ("a", ["TIMB", "supervised", "Tarnwick Institute of Marine Biology"]),
            ("b", ["TIMB", "studies", "botany"]),
        )
    ]
    assert tables[0].equals(tables[1])


def test_the_list_is_what_merge_reads(facts, clean, tmp_path):
    kgpath.duplicates(EXTRACTED, out=tmp_path / "pairs.csv")
    merged = kgpath.load(EXTRACTED, merge=tmp_path / "pairs.csv")
    assert set(merged.entities.keys) == set(kgpath.load(clean).entities.keys)
    assert kgpath.duplicates(merged).empty


def test_decided_pairs_are_settled_and_teach_the_others(facts):
    decisions = pd.DataFrame(
        [
            ("Hiroshi Takemura", "Takemura", "rejected"),
            ("Royal Vasterholm Academy", "Vasterholm Academy", "rejected"),
            ("Oskar Wendt", "Priya Raghavan", "accepted"),
        ],
        columns=["first", "second", "verdict"],
    )
    table = kgpath.duplicates(facts, reviews=decisions, top=30)
    assert row_of(table, "Oskar Wendt", "Priya Raghavan")["probability"] == 1
    assert ("Hiroshi Takemura", "Takemura") not in pairs_of(table)
    alike = "Amara Okonkwo", "A. Okonkwo"
    assert row_of(table, *alike)["probability"] < row_of(kgpath.duplicates(facts), *alike)["probability"] - 0.02


def test_a_pair_that_a_merge_file_rejects_is_not_listed_again(facts):
    rejected = pd.DataFrame({"first": ["astronomy"], "second": ["Astronomy"], "verdict": ["no"]})
    assert len(kgpath.duplicates(facts, merge=rejected)) == len(TWINS) - 1


def test_a_run_learns_from_the_review_pages_file(tmp_path):
    run = kgpath.train(EXTRACTED, config="instant", out=tmp_path / "run", _is_scored=False)
    assert run.duplicates().equals(kgpath.duplicates(EXTRACTED))
    Decisions(Reviews(default_reviews(run.path)), run.data).decide_pair(
        Pair("astronomy", "Astronomy"), "rejected", None
    )
    assert set(TWINS.items()) - set(pairs_of(kgpath.duplicates(run.path))) == {("astronomy", "Astronomy")}


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["duplicates", *map(str, arguments)])
    return stopped.value.code, *capsys.readouterr()


def test_the_command_prints_names_as_text(facts, tmp_path, capsys):
    facts.replace({"Takemura": "Takemura\x1b"}).replace({"Hiroshi Takemura": "Hiroshi Takemura\x1b"}).to_csv(
        tmp_path / "g.csv", index=False
    )
    status, printed, _ = command(capsys, tmp_path / "g.csv")
    assert status == 0
    assert r"Hiroshi Takemura\x1b = Takemura\x1b" in printed
    assert "\x1b" not in printed
    rows = json.loads(command(capsys, tmp_path / "g.csv", "--top", 2, "--json")[1])
    assert [list(row) for row in rows] == 2 * [answering.COLUMNS]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--of", "nodes"], "--of takes entities or relations"),
        (["--out", "g.csv", "--overwrite"], "g.csv"),
        (["--out", "pairs.docx"], "pairs.docx"),
        (["--add", "g.csv"], "--add does not apply to a graph"),
        (["--reviews", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_bad_arguments_are_refused_and_nothing_is_lost(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_bytes(EXTRACTED.read_bytes())
    status, _, said = command(capsys, "g.csv", *arguments)
    assert status == 2
    assert message in said
    assert Path("g.csv").read_bytes() == EXTRACTED.read_bytes()
