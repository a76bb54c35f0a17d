"""Which column means what, and what `preview` says of that."""

import json

import openpyxl
import pandas as pd
import pytest
from sources import shown

import kgpath
from kgpath.cli import main

FACTS = {("a", "r", "b"), ("b", "s", "c")}
NODES = [{"id": "1", "name": "a"}, {"id": "2", "name": "b"}, {"id": "3", "name": "c"}]
EDGES = [{"source": "1", "target": "2", "interaction": "r"}, {"source": "2", "target": "3", "interaction": "s"}]


def wrapped(records):
    return [{"data": record, "selected": False} for record in records]


def test_a_preview_shows_roles_facts_and_losses(write, capsys):
    path = write("item,itemName,how,x,day,note\n1,Ana,r,b,2020,n\n1,Ana,r,b,2021,n\n2,Ben,r,,2020,n\n")
    columns = "head=item,relation=how,tail=x,head_name=itemName,time=day"
    shown = kgpath.preview(path, columns=columns, skip_bad_rows=True)
    assert shown.pop("dates")["occurrences"] == 2
    assert shown["facts"][0].pop("dates")["text"] == "2020, 2021"
    assert shown == {
        "entities": 2,
        "relations": 1,
        "triples": 1,
        "roles": {"head": "item", "relation": "how", "tail": "x", "head_name": "itemName", "time": "day"},
        "facts": [{"head": "Ana", "relation": "r", "tail": "b"}],
        "ignored": ["note"],
        "dropped": {"bad rows": 1},
        "options": f"--columns {columns} --skip-bad-rows",
    }
    for command in ("preview", "stats"):
        with pytest.raises(SystemExit):
            main([command, "--data", str(path), "--columns", columns, "--skip-bad-rows"])
        assert "is read as Ana -r-> b." in capsys.readouterr().err


def test_a_preview_never_writes_over_its_data(write):
    path = write("a,r,b\n")
    with pytest.raises(kgpath.InputError, match="also an input"):
        kgpath.preview(path, out=path, overwrite=True)


def test_given_columns_leave_no_other_in_force(write):
    path = write("head,relation,tail,head_name,head_type,class\na,r,b,Ana,person,0\nb,s,c,Ben,firm,1\n")
    data = kgpath.load(path, columns="1,2,3")
    assert (shown(data), data.entities.types) == (FACTS, None)


@pytest.mark.parametrize("columns", ["1,2,3,head_name=nme", "node_name=code", "1,2,3,colour=4", "head=1,head=2"])
def test_a_role_that_cannot_be_given_is_refused(write, columns):
    with pytest.raises(kgpath.InputError, match="--columns"):
        kgpath.load(write("head,relation,tail,name\na,r,b,Ana\n"), columns=columns)


@pytest.mark.parametrize("columns", [None, "1,2,3"])
@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("qualifier", "", "NOT"),
        ("Qualifiers", "contributes_to", "NOT|contributes_to"),
        ("qualifier", "", "not"),
        ("negated", "", "True"),
        ("is_negated", "0", "1"),
        ("refuted", "False", "True"),
    ],
)
def test_a_negation_is_never_ignored(write, columns, name, true, false):
    data = kgpath.load(
        write(f"head,relation,tail,{name}\na,r,b,{true}\nb,s,c,{true}\na,r,c,{false}\n"), columns=columns
    )
    assert (shown(data), shown(data, data.refuted)) == (FACTS, {("a", "r", "c")})


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("head,relation,tail,flag\na,r,b,\nb,s,c,\na,r,c,NOT\n", None),
        ("a,r,b,\nb,s,c,\na,r,c,NOT\n", "1,2,3"),
        ("head,relation,tail,label\na,r,b,1\nb,s,c,1\na,r,c,0\n", "1,2,3"),
        ("head,relation,tail,y\na,r,b,1\nb,s,c,1\na,r,c,0\n", None),
    ],
)
def test_a_column_that_may_negate_is_for_the_user_to_decide(read, content, columns):
    remedies = ["label=none reads 3 facts", "label=\\w+ reads 2 facts"]
    with pytest.raises(kgpath.InputError, match=".*".join(remedies if ",y\n" in content else remedies[::-1])):
        read(content, columns=columns)
    assert read(content, columns="1,2,3,label=4") == FACTS


def test_a_negated_relation_gives_a_false_fact(write):
    data = kgpath.load(write("a\tr\tb\nb\ts\tc\na\tNOT|r\tc\n"))
    assert (shown(data), shown(data, data.refuted)) == (FACTS, {("a", "r", "c")})


def test_stray_quotes_swallow_no_rows(read):
    with pytest.raises(kgpath.InputError, match="line 3 has no tail"):
        read('a,r,"b\nc,r,d\nx,r\ne,r,12"\ng,r,h\n')
    assert ("a", "r", "b\nc, d, e") in read('a,r,"b\nc, d, e"\ng,r,h\n')


def test_numbered_pairs_with_whole_weights_are_refused(read):
    with pytest.raises(kgpath.InputError, match="--columns 1,2 reads 6 facts"):
        read("".join(f"{i} {(i + 1) % 6} {10 * i}\n" for i in range(6)))


def test_names_may_look_like_decimals(read):
    assert len(read("".join(f"{i}.0,r{i % 2},{i}.1\n" for i in range(6)))) == 6


def test_a_sentence_negates_nothing(read):
    assert read("head,relation,tail,note\na,r,b,is NOT new\nb,s,c,\n") == FACTS


@pytest.mark.parametrize(
    "content",
    [
        *(f"h | r | t\n{rule}\na | r | b\nb | s | c\n" for rule in (":-- | :-: | --:", "-|-|-", "=== | === | ===")),
        "+---+---+---+\n| h | r | t |\n+===+===+===+\n| a | r | b |\n+---+---+---+\n| b | s | c |\n+---+---+---+\n",
        "┌───┬───┬───┐\n│ h │ r │ t │\n├───┼───┼───┤\n│ a │ r │ b │\n│ b │ s │ c │\n└───┴───┴───┘\n",
        "shape: (2, 3)\n┌──┐\n│ h ┆ r ┆ t │\n│ str ┆ str ┆ str │\n╞══╡\n│ a ┆ r ┆ b │\n│ b ┆ s ┆ c │\n└──┘\n",
        " h | r | t\n---+---+---\n a | r | b\n b | s | c\n(2 rows)\n",
        "Here are the facts:\n\n1. (a, r, b)\n2. (b, s, c)\n",
        "[\n  ('a', 'r', 'b'),\n  ('b', 's', \"c\"),\n]\n",
        "1. a, r, b\n2. b, s, c\n",
        "1. a, r, b\n3.\N{NO-BREAK SPACE}b, s, c\n",
        "- [a, r, b]\n- [b, s, c]\n",
        "<a; r; b>\n<b; s; c>\n",
    ],
)
def test_what_is_drawn_around_cells_is_no_part_of_them(read, content):
    assert read(content, "graph.txt") == FACTS


@pytest.mark.parametrize(
    ("content", "head"), [("<a>\t<r>\t<b>\n", "<a>"), ("(x) a,r,b (y)\n", "(x) a"), ("(a (x), r, b)\n", "a (x)")]
)
def test_brackets_of_names_stay(read, content, head):
    assert [fact[0] for fact in read(content)] == [head]


@pytest.mark.parametrize("weights", [("0.5", "1"), ("3", "12"), ("1e-3", "-2"), ("2020-01-01", "2021-03-04")])
@pytest.mark.parametrize(("row", "columns"), [("{0} {1} {2}\n", "1,2"), ("{0},{1},{2}\n", "1,2")])
def test_the_tails_of_weighted_pairs_are_never_relations(read, weights, row, columns):
    content = row.format("ann", "dune", weights[0]) + row.format("ben", "emma", weights[1])
    with pytest.raises(kgpath.InputError, match=f"--columns {columns} reads 2 facts, such as ann -linksTo-> dune"):
        read(content)


@pytest.mark.parametrize(
    "document",
    [
        {
            "format_version": "1.0",
            "data": {"name": "x"},
            "elements": {"nodes": wrapped(NODES), "edges": wrapped(EDGES)},
        },
        {"elements": {"nodes": wrapped(NODES), "edges": wrapped(EDGES)}},
        {"elements": wrapped(NODES + EDGES)},
        {"nodes": wrapped(NODES), "edges": wrapped(EDGES)},
        wrapped(NODES + EDGES),
        {"graph": {"nodes": {node["id"]: {"label": node["name"]} for node in NODES}, "edges": EDGES}},
        {"nodes": NODES, "edges": [{"from": "1", "to": "2", "label": "r"}, {"from": "2", "to": "3", "label": "s"}]},
        {"nodes": NODES, "relationships": EDGES},
        [{"nodes": NODES, "relationships": [edge]} for edge in EDGES],
        {"count": 2, "triples": [list(fact) for fact in sorted(FACTS)]},
    ],
)
def test_graphs_in_json(write, document):
    assert shown(kgpath.load(write(json.dumps(document, indent=1), "graph.json"))) == FACTS


@pytest.mark.parametrize(("sparse", "full"), [("type", "category"), ("name", "label")])
def test_a_nearly_empty_column_of_nodes_yields_to_a_full_one(write, sparse, full):
    names = write(f"id,{sparse},{full}\na,rare,A\nb,,B\nc,,C\n", "names.csv")
    roles = kgpath.preview(write("a,r,b\nb,s,c\n"), names=names)["roles"]
    assert full in roles.values()
    assert sparse not in roles.values()


def test_the_user_names_the_columns_of_a_nodes_file(write, tmp_path):
    write("~id,~from,~to,~label\n1,80,826,route\n", "air-edges.csv")
    write("~id,~label,type:string,code:string\n80,airport,big,AUS\n826,airport,small,LYS\n", "air-nodes.csv")
    preview = kgpath.preview(tmp_path, columns="node_name=code")
    assert preview["facts"] == [{"head": "AUS", "relation": "route", "tail": "LYS"}]
    assert (preview["roles"]["node_name"], preview["roles"]["node_type"]) == ("code:string", "~label")


def test_splits_that_share_a_header_in_unknown_words_are_refused(folder):
    files = {"train.tsv": "Wer Wie Was; a r b; b s c", "test.tsv": "Wer Wie Was; c r a"}
    with pytest.raises(kgpath.InputError, match="--columns Wer,Wie,Was reads 3 facts"):
        kgpath.load(folder(files))


def test_no_sheet_of_facts_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for name, rows in {"old": [("a", "r", "b")], "new": [("b", "s", "c")]}.items():
        sheet = book.create_sheet(name)
        for row in [("head", "relation", "tail"), *rows]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    query = 'FROM "old" UNION ALL BY NAME FROM "new"'
    with pytest.raises(kgpath.InputError, match=f"--sql '{query}' reads 2 facts"):
        kgpath.load(tmp_path / "book.xlsx")
    assert shown(kgpath.load(tmp_path / "book.xlsx", sql=query)) == FACTS


def test_lists_give_a_fact_for_each_name(read):
    frame = pd.DataFrame({"head": [["a", "b"], ["c"]], "relation": "r", "tail": [["x"], []]})
    assert read(frame.to_parquet(), "graph.parquet") == {("a", "r", "x"), ("b", "r", "x")}


def test_names_that_differ_in_case_are_pointed_out(read, caplog):
    assert len(read("Ana,r,b\nANA,r,b\n")) == 2
    assert "only in case are kept apart, such as 'ANA', 'Ana'" in caplog.text


def test_a_remedy_that_does_not_work_is_not_printed(read):
    with pytest.raises(kgpath.InputError, match=r"has no tail.*Correct it\.$"):
        read("head,relation,tail\na,r,\n")


def test_a_remedy_includes_the_further_option_that_it_needs(read):
    with pytest.raises(kgpath.InputError, match="--columns 1,3,2 --skip-bad-rows reads 12 facts"):
        read("".join(f"e{i},e{i + 1},r\n" for i in range(12)) + "e0,,r\n")


def test_negatives_may_name_only_what_is_gone_with_them(write):
    for content, relation in (("gone,r,b\n", "r"), ("head,relation,tail,stored\ngone,s,b,True\n", "s")):
        data = kgpath.load(write("a,r,b\n"), negatives=write(content, "rejected.csv"))
        assert data.left_out.to_pylist() == [{"head": "gone", "relation": relation, "tail": "b", "refuted": True}]
    with pytest.raises(kgpath.InputError, match="names a relation and two entities"):
        kgpath.load(write("a,r,b\n"), negatives=write("a,b,r\n", "rejected.csv"))


OWL = """@prefix : <e:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . :a :r :b . """
SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"


@pytest.mark.parametrize(
    ("statements", "facts"),
    [
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:hasValue :v ] .", {("e:A", "e:p", "e:v")}),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:allValuesFrom :B ] .", set()),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:hasValue 5 ] .", set()),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:qualifiedCardinality 0 ; owl:onClass :B ] .", set()),
        (":A rdfs:subClassOf [ owl:complementOf [ owl:onProperty :p ; owl:someValuesFrom :B ] ] .", set()),
        (":A rdfs:subClassOf [ owl:unionOf (:B :C) ] .", set()),
        (
            ":A owl:equivalentClass [ owl:intersectionOf (:B [ owl:onProperty :p ; owl:someValuesFrom :C ]) ] .",
            {("e:A", SUBCLASS, "e:B"), ("e:A", "e:p", "e:C")},
        ),
        ("[] a owl:Axiom ; owl:annotatedSource :a ; owl:annotatedProperty :r ; owl:annotatedTarget :b .", set()),
        ("{ ?x :r ?y } => { ?y :s ?x } . :c :says { :a :r :c } .", set()),
    ],
)
def test_rdf_asserts_only_what_it_means(read, statements, facts):
    assert read(OWL + statements, "graph.n3") == {("e:a", "e:r", "e:b")} | facts


def test_a_negative_assertion_is_a_false_fact(write):
    denial = ":n owl:sourceIndividual :b ; owl:assertionProperty :r ; owl:targetIndividual :a ."
    data = kgpath.load(write(OWL + denial, "graph.ttl"))
    assert (len(data.facts), shown(data, data.refuted)) == (1, {("e:b", "e:r", "e:a")})


@pytest.mark.parametrize(
    "rows",
    [
        "s,p,o\nhttp://e/a,http://e/r,http://e/b\nhttp://e/a,{label},Ana\n",
        'Results\n\n?s;?p;?o\n<http://e/a>;<http://e/r>;<http://e/b>\n<http://e/a>;<{label}>;"Ana"@en\n',
    ],
)
def test_results_that_were_saved_as_csv_hold_literals_too(write, rows):
    path = write(rows.format(label="http://www.w3.org/2000/01/rdf-schema#label"))
    assert shown(kgpath.load(path)) == {("Ana", "r", "http://e/b")}


def test_a_sheet_of_nodes_may_have_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(EDGES).to_excel(book, sheet_name="Links", index=False)
        pd.DataFrame(NODES).assign(type="t").to_excel(book, sheet_name="Things", index=False, startrow=2)
        book.sheets["Things"]["A1"] = "All things"
    assert shown(kgpath.load(tmp_path / "book.xlsx")) == FACTS
