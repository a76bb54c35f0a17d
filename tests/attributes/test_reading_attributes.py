"""Text, numbers and types, from each place that has them."""

import json
import math

import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import kgpath
from kgpath.graph.strings import attribute_names
from kgpath.io.attributes.quantities import read_quantities

FACTS = pd.DataFrame([("ana", "knows", "ben"), ("ben", "knows", "cy")], columns=["head", "relation", "tail"])


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


def filled(data):
    """The attributes that are evidence and have a value, by entity and name."""
    evidence = data.attributes.drop(columns=attribute_names(data.entities.attributes.strings))
    cells = ((key, name, value) for key, row in evidence.iterrows() for name, value in row.items())
    return {(key, name): value for key, name, value in cells if value == value and value != ""}


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", "2,000", "$7", "12 USD", "-1e3"], [1234.5, 2000, 7, 12, -1000]),
        (["12%", "7.5 %", "30"], [12, 7.5, 30]),
        (["1.234,5", "2.000", "0,5", "1 200"], [1234.5, 2000, 0.5, 1200]),
        (["1.234.567", "2.000"], [1234567, 2000]),
        (["1.234", "2.5"], [1.234, 2.5]),
    ],
)
def test_a_comma_means_what_the_attributes_other_values_show(texts, values):
    assert read_quantities("size", texts) == (dict(zip(texts, values, strict=True)), False, (), "")


@pytest.mark.parametrize(("form", "value"), [("1,234.5", 1234), ("1.234,5", 1.234)])
def test_a_comma_that_could_be_either_is_read_as_the_user_says(form, value):
    doubtful = read_quantities("size", ["1,234"])
    assert (doubtful.values, form in doubtful.formats, "1,234" in doubtful.doubt) == ({}, True, True)
    assert read_quantities("size", ["1,234"], given=form).values == {"1,234": value}


@pytest.mark.parametrize(
    "text",
    [
        "2001-07-14",
        "2001/7/14",
        "2001-07-14T08:30:00Z",
        "14.07.2001",
        "14/7/2001",
        "7/14/2001",
        "14 July 2001",
        "Jul 14, 2001",
    ],
)
def test_a_date_is_a_year_with_a_fraction(text):
    assert read_quantities("when", [text, "1990"]) == (
        {text: pytest.approx(2001 + 194 / 365), "1990": 1990},
        True,
        (),
        "",
    )


def test_a_spreadsheets_day_number_is_a_date_only_under_a_dates_name():
    assert read_quantities("born", ["29416"]).values == {"29416": pytest.approx(1980.533, abs=0.003)}
    assert read_quantities("pay_per_year", ["29416"]) == ({"29416": 29416}, False, (), "")


def test_a_far_year_among_years_stays_a_year():
    texts = ["10000", *map(str, range(1990, 2010))]
    read = read_quantities("air_date_of_final_episode", texts)
    assert (read.values, read.is_date) == ({text: int(text) for text in texts}, True)


def test_dates_that_are_partial_ancient_or_impossible():
    read = read_quantities("when", ["1980-##-##", "-0044-01-01", "2001-02-30", "n/a"])
    assert math.isnan(read.values.pop("n/a"))
    assert read.values == {"1980-##-##": 1980, "-0044-01-01": -44}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("ana\ta poet, of Lyon\nben\ta baker\n", "text.tsv"),
        ('My people\n\nPerson,Description\nana,"a poet, of Lyon"\nben,a baker\ncy,\n', "text.csv"),
        ("text;Entity\na poet, of Lyon;ana\na baker;ben\n", "text.csv"),
        ('id,remarks\nana,"a poet, of Lyon"\nben,a baker\n', "text.csv"),
        ('name,id,description\nana,17,"a poet, of Lyon"\nben,18,a baker\n', "text.csv"),
        (json.dumps({"ana": "a poet, of Lyon", "title": "", "ben": "a baker"}), "text.json"),
        (json.dumps({"ana": {"description": "a poet, of Lyon", "url": "x"}, "ben": {"label": "a baker"}}), "text.json"),
    ],
)
def test_text(write, content, name):
    data = kgpath.load(FACTS, text=write(content, name))
    assert filled(data) == {("ana", "text"): "a poet, of Lyon", ("ben", "text"): "a baker"}


@pytest.mark.parametrize(
    "content",
    [
        "ana\tborn\t1980\nben\tborn\t1990\nben\theight\t1.8\n",
        "ana\t<http://x.org/born>\t1980\nben\t<http://x.org/born>\t1990\nben\t<http://x.org/height>\t1.8\n",
        "Value,Entity,Attribute\n1980,ana,born\n1990,ben,born\n1.8,ben,height\n",
        "who,what,amount\nana,born,1980\nben,born,1990\nben,height,1.8\n",
        "person;born;height\nana;1980;\nben;1990;1,8\ncy;NA;NA\n",
        "id,name,born,zip_code,height\nana,Ana,1980,69001,\nben,Ben,1990,75001,1.8\n",
    ],
)
def test_numbers(write, content):
    data = kgpath.load(FACTS, numbers=write(content))
    assert filled(data) == {("ana", "born"): 1980, ("ben", "born"): 1990, ("ben", "height"): 1.8}
    assert data.entities.attributes.dates == {"born"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("country,2019,2020\nana,100,101\n", {("ana", "2019"): 100, ("ana", "2020"): 101}),
        ("id,name,value\nana,Ana,3\nben,Ben,4\n", {("ana", "value"): 3, ("ben", "value"): 4}),
        ("id,h_index,pmid,isbn13,postalCode\nana,3,1,2,3\n", {("ana", "h_index"): 3}),
        ("ana,born,c. 1900\nben,born,1990\n", {("ben", "born"): 1990}),
        ("id,release_date\nana,20010101\n", {("ana", "release_date"): 2001}),
    ],
)
def test_tables_of_numbers_that_could_be_misread(write, content, expected):
    assert filled(kgpath.load(FACTS, numbers=write(content))) == expected


def test_a_name_goes_before_a_text_that_does_not_begin_with_it(write):
    names = write("id,name\nana,The Hobbit\nben,Dune (novel)\n", "names.csv")
    data = kgpath.load(FACTS, names=names, text=write("id,remarks\nana,The story of a burglar\nben,Dune is dry\n"))
    assert data.attributes["text"].tolist() == ["The Hobbit: The story of a burglar", "Dune is dry", ""]
    assert kgpath.load(FACTS, text=write("id,title,remarks\nana,Dune,dry\n")).attributes["text"]["ana"] == "Dune: dry"


def test_a_lone_description_is_still_the_display_name(write):
    data = kgpath.load(FACTS, names=write("id,description\nana,Dune\n"))
    assert (data.entities[0], data.attributes["text"]["ana"]) == ("Dune", "Dune")


def test_a_value_that_cannot_be_read_is_reported_with_its_line(write, caplog):
    data = kgpath.load(FACTS, numbers=write("entity,attribute,value\nana,born,1980\n\nben,born,long ago\n"))
    assert filled(data) == {("ana", "born"): 1980}
    assert "Line 4 of" in caplog.text
    assert "'long ago' for 'born'" in caplog.text


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("numbers", "dora\tborn\t1980\n", "No id in .* is an entity"),
        ("text", "ana\nben\n", "holds no text"),
        ("text", "id,text\nana,a poet, of Lyon\nben,a baker\n", "line 2 has more than 2 fields"),
        ("numbers", "ana,1980\nben,1990\n", "Give it a header"),
        ("numbers", "id,town\nana,Lyon\n", "holds numbers or dates"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(write, option, content, message):
    with pytest.raises(kgpath.InputError, match=message):
        kgpath.load(FACTS, **{option: write(content)})


def test_texts_of_none_of_the_graphs_entities_are_refused_before_training(write):
    with pytest.raises(kgpath.InputError, match="No entity that has a text has a fact"):
        kgpath.train("sample", text=write("dora\ta poet\n"))


def test_a_nodes_file_gives_all_three_and_entities_without_facts(write):
    content = "id,name,type,description,born:int\nana,Ana,poet,of Lyon,1980\nben,Ben,baker,,1990\ndi,Di,poet,of Nice,\n"
    data = kgpath.load(FACTS, names=write(content))
    assert data.entities.attributes.kinds == ["text", "numbers", "types"]
    assert data.attributes["text"].to_dict() == {"ana": "Ana: of Lyon", "ben": "", "cy": "", "di": "Di: of Nice"}
    assert (data.attributes["born"]["ben"], data.attributes["type"]["di"]) == (1990, "poet")


def test_names_alone_are_no_text_and_named_data_has_no_attributes(write, sample):
    assert kgpath.load(FACTS, names=write("id,name\nana,Ana\n")).entities.attributes.kinds == []
    assert sample.entities.attributes.kinds == []


def test_rdf_literals_count_but_types_that_are_facts_do_not(write):
    turtle = """@prefix : <http://x.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :ana a :Poet ; :knows :ben ; rdfs:comment "une poète"@fr, "a poet"@en ; :nick "A" ;
         :born "1980-01-01"^^<http://www.w3.org/2001/XMLSchema#date> .
    :ben a :Baker ; :height 1.8 ."""
    data = kgpath.load(write(turtle, "graph.ttl"))
    assert data.entities.attributes.kinds == ["text", "numbers"]
    own = {(key[13:], name): value for (key, name), value in filled(data).items() if name != "type"}
    assert own == {("ana", "text"): "a poet", ("ana", "born"): 1980, ("ben", "height"): 1.8}


def test_a_pyg_objects_features_are_its_vectors():
    x, edges = torch.tensor([[1.0, 2], [3, 4], [5, 6]]), torch.tensor([[2, 1], [1, 0]])
    entities = kgpath.load(Data(x, edges, edge_type=torch.zeros(2, dtype=int), node_names=["c", "b", "a"])).entities
    assert entities.attributes.vectors[entities.find("a")].tolist() == [5, 6]
    hetero = HeteroData()
    hetero["drug"].x, hetero["gene"].x, hetero["drug", "binds", "gene"].edge_index = x, x[:2, :1], edges
    entities = kgpath.load(hetero).entities
    assert [entities.attributes.vectors[entities.ids[key]].tolist() for key in ("drug:2", "gene:1")] == [
        [5, 6, 0],
        [0, 0, 3],
    ]


@pytest.mark.parametrize("values", [["$5", "€6"], ["5%", "0.3"]])
def test_numbers_in_different_units_are_not_taken_for_one_kind(values):
    numbers = pd.DataFrame({"id": ["person 0", "person 1"], "pay": values})
    with pytest.raises(kgpath.InputError, match="different units"):
        kgpath.load(pd.DataFrame([("person 0", "knows", "person 1")]), numbers=numbers)
