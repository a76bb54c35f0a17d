"""Files for other tools, reports of a list, and what is never written over."""

import shutil

import openpyxl
import pandas as pd
import pytest
from curated import LINEAR, firms, triples
from frozen_runs import FROZEN
from helpers import write_splits

import kgpath
from kgpath import viz
from kgpath.cli import main

ODD = {"person 6": "=1+1", "person 7": 'Zoë "Z", <b>jr</b>', "person 8": "http://example.org/p#8", "person 9": "007"}
ODD |= {
    "firm 3": "urn:kgpath:a b",
    "city 4": "50% / 50%",
    "worksFor": "works for",
    "livesIn": "http://schema.org/homeLocation",
}


@pytest.fixture(scope="module")
def odd_run():
    return kgpath.train(firms(200)[0].replace(ODD), **LINEAR)


@pytest.fixture(scope="module")
def odd_list(odd_run):
    return odd_run.complete(top=60)


def keys(data, facts):
    return {(data.entities.keys[h], data.relations.keys[r], data.entities.keys[t]) for h, r, t in facts.tolist()}


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(one) for one in arguments])
    return stopped.value.code, capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".xlsx", ".nt", ".ttl", ".neo4j", ".jsonl", ".parquet"])
def test_kgpath_reads_back_the_facts_that_it_wrote(odd_run, odd_list, suffix, tmp_path):
    assert {name for fact in triples(odd_list) for name in fact} >= set(ODD.values())
    odd_run.write(odd_list, path := tmp_path / f"facts{suffix}")
    data = kgpath.load(path)
    assert keys(data, data.facts) == set(triples(odd_list))


def test_rdf_keeps_the_original_iris_and_not_the_labels(tmp_path):
    iri = lambda name: f"<http://example.org/{name.replace(' ', '_')}>"  # noqa: E731
    lines = [" ".join(map(iri, fact)) + " ." for fact in triples(firms(200)[0])]
    lines.append(f'{iri("person 6")} <http://www.w3.org/2000/01/rdf-schema#label> "Ada" .')
    (tmp_path / "firms.nt").write_text("\n".join(lines))
    run = kgpath.train(tmp_path / "firms.nt", "worksFor", agent="none", **LINEAR)
    run.write(run.predict("Ada", top=1), tmp_path / "new.nt")
    assert (tmp_path / "new.nt").read_text() == f"{iri('person 6')} {iri('worksFor')} {iri('firm 3')} .\n"


def test_a_workbook_has_readable_paths_and_no_formula(odd_run, tmp_path):
    odd_run.write(odd_run.predict("=1+1", relation="works for", top=1), tmp_path / "list.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "list.xlsx").active.iter_rows()
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert (cells["head"].value, cells["head"].data_type, cells["probability"].data_type) == ("=1+1", "s", "n")
    assert "=1+1 -memberOf-> team 3 -teamOf-> urn:kgpath:a b" in cells["paths"].value.split("\n")
    odd_run.write(odd_run.audit(top=2), tmp_path / "audit.xlsx")
    assert pd.read_excel(tmp_path / "audit.xlsx")["instead"].str.contains(r"\d% person 2 -works for-> firm 1").any()


def test_only_facts_can_be_rdf(odd_run, tmp_path):
    with pytest.raises(kgpath.InputError, match=r"one of \.csv"):
        odd_run.write(odd_run.paths(top=1), tmp_path / "paths.ttl")


def test_no_output_replaces_a_runs_file_or_its_data(firms_run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, run = firms_run.path.with_name("firms.csv"), firms_run.path
    other = shutil.copytree(FROZEN / "format-1" / "named-attnpath", tmp_path / "other")
    (tmp_path / "link.csv").symlink_to(data)
    files = [data, tmp_path / "link.csv", run / "metrics.json", other / "run.json", other / "data" / "entities.parquet"]
    before = [file.read_bytes() for file in files]
    for file in files:
        for asked in (
            ["complete", run],
            ["audit", run],
            ["paths", run],
            ["paths", run, "--format=sparql"],
            ["compare", run],
        ):
            status, message = command(capsys, *asked, "--out", file)
            assert (status, "would be lost" in message) == (2, True), (asked, file)
        assert command(capsys, "export", run, "--vectors", file)[0] == 2
    assert [file.read_bytes() for file in files] == before
    # A run of format 1 knows its data only by the name that was typed.
    (tmp_path / "odd.csv").write_text("mine")
    assert "trained on" in command(capsys, "predict", other, "--out", "odd.csv")[1]
    assert (
        command(capsys, "complete", run, "--top=1", "--relation=worksFor", "--out", data.with_name("new.csv"))[0] == 0
    )


def test_a_report_covers_a_query_or_a_list_and_keeps_the_marks(tmp_path, capsys):
    rows = triples(firms(200)[0].replace(ODD))
    test = [("person 0", "works for", "firm 0")]
    folder = write_splits(
        tmp_path / "data", train=[row for row in rows if row not in test and '"' not in row[0] + row[2]], test=test
    )
    run = kgpath.train(folder, out=tmp_path / "run", **LINEAR)
    run.write(run.predict("person 0", relation="all"), tmp_path / "list.csv")
    for asked in (
        ["--head", "person 0"],
        ["--facts", tmp_path / "list.csv"],
        ["--head", "person 0", "--tail", "firm 0"],
    ):
        assert command(capsys, "report", run.path, *asked, "--out", tmp_path / "page.html")[0] == 0
        page = (tmp_path / "page.html").read_text("utf-8")
        assert "<b>firm 0</b></span> (held out)" in page
        assert "A probability is the chance" in page
    assert "(contradicted: " in viz.write_report(run, tmp_path / "audit.html", facts=run.audit(top=2)).read_text(
        "utf-8"
    )


def test_export_writes_named_vectors_and_splits_that_read_back(firms_run, odd_run, tmp_path):
    firms_run.export(vectors=tmp_path / "vectors.parquet")
    vectors = pd.read_parquet(tmp_path / "vectors.parquet").set_index("name").drop(columns="id")
    similar = (unit := vectors.div((vectors**2).sum(axis=1) ** 0.5, axis=0)) @ unit.loc["person 0"]
    assert vectors.shape == (len(firms_run.data.training_graph.connected), 64)
    assert similar[[f"person {60 * i}" for i in range(1, 10)]].mean() > similar.mean() + 0.3

    assert [file.name for file in odd_run.export(splits=tmp_path / "splits")] == ["train.txt", "valid.txt", "test.txt"]
    back = kgpath.load(tmp_path / "splits")
    for split in ("train", "valid", "test"):
        assert keys(back, getattr(back, split)) == keys(odd_run.data, getattr(odd_run.data, split))
    with pytest.raises(kgpath.InputError, match="would be lost"):
        firms_run.export(splits=tmp_path / "splits")
    with pytest.raises(kgpath.InputError, match="no vectors"):
        odd_run.export(vectors=tmp_path / "none.csv")


@pytest.mark.parametrize("suffix", [".ttl", ".neo4j"])
def test_written_facts_can_be_scored_and_added(odd_run, odd_list, suffix, tmp_path):
    odd_run.write(listed := odd_list[:10], path := tmp_path / f"facts{suffix}")
    scored = odd_run.score(path, add=path)
    assert (set(triples(scored)), scored["known"].all()) == (set(triples(listed)), True)


def test_an_added_entity_is_written_under_its_own_name(odd_run, tmp_path):
    listed = odd_run.predict("Person-10", relation="works for", top=1, add=[("Person-10", "memberOf", "team 1")])
    odd_run.write(listed, tmp_path / "new.neo4j")
    assert "Person-10" in kgpath.load(tmp_path / "new.neo4j").entities.keys


def test_every_file_that_was_read_is_guarded_even_after_a_move(tmp_path, monkeypatch):
    (home := tmp_path / "project").mkdir()
    monkeypatch.chdir(home)
    firms(100)[0].to_csv("kg_edges.csv", index=False)
    (home / "kg_nodes.csv").write_text("id,name\nfirm 1,Norte\n")
    run = kgpath.train("kg_edges.csv", "worksFor", agent="none", **LINEAR, out="run")
    listed = run.complete(top=2)
    for _ in range(2):
        run.write(listed, "list.csv")
    with pytest.raises(kgpath.InputError, match="trained on"):
        run.write(listed, "kg_nodes.csv")
    monkeypatch.chdir(tmp_path)
    moved = home.rename(tmp_path / "moved")
    with pytest.raises(kgpath.InputError, match="trained on"):
        kgpath.open_run(moved / "run").write(listed, moved / "kg_edges.csv")


@pytest.mark.parametrize(("options", "message"), [("--seed 1 --seed 2", "one --seed"), ("--among none.csv", "no file")])
def test_a_slip_is_refused_before_training(capsys, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    code, said = command(capsys, "complete", "sample", *options.split())
    assert (code, message in said, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        (["complete", "--top=1", "--relation=works for", "--out"], "mine.csv"),
        (["audit", "--top=1", "--relation=works for", "--out"], "mine.xlsx"),
        (["predict", "--head=person 1", "--relation=all", "--out"], "mine.neo4j/nodes.csv"),
        (["paths", "--format=sparql", "--out"], "mine.rq"),
        (["compare", "--out"], "mine.json"),
        (["report", "--head=person 1", "--out"], "mine.html"),
    ],
)
def test_only_kgpaths_own_unedited_output_is_replaced_unasked(odd_run, tmp_path, capsys, asked, name):
    file = tmp_path / name
    file.parent.mkdir(exist_ok=True)
    arguments = [asked[0], odd_run.path, *asked[1:], tmp_path / name.partition("/")[0]]
    for _ in ("the user's own", "edited"):
        file.write_text("mine")
        status, message = command(capsys, *arguments)
        assert (status, "Add --overwrite" in message, file.read_text()) == (2, True, "mine")
        assert command(capsys, *arguments, "--overwrite")[0] == 0
        assert command(capsys, *arguments)[0] == 0


def test_a_file_is_kept_before_any_work_and_in_python_too(odd_run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    assert command(capsys, "complete", "sample", "--out=mine.csv")[0] == 2
    assert not (tmp_path / "runs").exists()
    with pytest.raises(kgpath.InputError, match="overwrite=True`, or choose another `vectors=`"):
        odd_run.export(vectors="mine.csv")
    with pytest.raises(kgpath.InputError, match="overwrite=True"):
        odd_run.write(odd_run.paths(top=1), "mine.csv")
    odd_run.write(odd_run.paths(top=1), "mine.csv", overwrite=True)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet"])
def test_a_report_of_an_audits_file_has_its_verdicts(odd_run, tmp_path, capsys, suffix):
    audit = odd_run.audit(top=3)
    odd_run.write(audit, path := tmp_path / f"audit{suffix}")
    expected = viz.write_report(odd_run, tmp_path / "expected.html", facts=audit).read_text("utf-8")
    assert "(contradicted: " in expected
    assert "instead " in expected
    assert command(capsys, "report", odd_run.path, "--facts", path, "--out", tmp_path / "page.html")[0] == 0
    assert (tmp_path / "page.html").read_text("utf-8") == expected
    if suffix == ".csv":
        assert viz.write_report(odd_run, tmp_path / "page.html", facts=pd.read_csv(path)).read_text("utf-8") == expected
