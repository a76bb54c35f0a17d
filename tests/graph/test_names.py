import numpy as np
import pytest

from kgpath import InputError
from kgpath.graph.attributes import Attributes
from kgpath.graph.names import Names

RELATIONS = Names("relation", ["concept:worksfor", "/people/person/nationality", "/film/film/country", "/tv/country"])


@pytest.mark.parametrize(
    ("typed", "found"),
    [("worksFor", 0), ("works_for", 0), ("nationality", 1), ("film/country", 2), (" /tv/country", 3)],
)
def test_a_unique_loose_match_is_found(typed, found):
    assert RELATIONS.find(typed) == found


def test_an_exact_name_beats_a_loose_one():
    names = Names("entity", ["007", "7", "Ana", "ana", "São Paulo"])
    assert [names.find(text) for text in ("007", "7", "ana", "SA\N{COMBINING TILDE}O_PAULO")] == [0, 1, 3, 4]


def test_a_loose_entity_match_is_announced_and_keeps_numbers_apart(caplog):
    names = Names("entity", ["Gene 12", "Ana Ruiz"])
    assert names.find("ana_ruiz") == 1
    assert "Taking 'ana_ruiz' to mean 'Ana Ruiz'" in caplog.text
    with pytest.raises(InputError, match="Unknown"):
        names.find("gene 1.2")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("works for", "worksFor"),
        ("works-for", "WORKS_FOR"),
        ("hypernym", "_hypernym"),
        ("covid 19", "COVID-19"),
        ("q1", "wd:Q1"),
        ("Q1", "http://www.wikidata.org/entity/Q1"),
        ("same as", "http://www.w3.org/2002/07/owl#sameAs"),
        ("ac/dc", "http://dbpedia.org/resource/AC/DC"),
        ("Alien: Resurrection", "dbr:Alien:_Resurrection"),
        ("position/team", "/sports/roster./sports/position/team"),
    ],
)
def test_case_spacing_and_a_namespace_make_no_other_name(typed, name):
    assert Names("entity", ["other", name]).find(typed) == 1


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("part_of", "not_part_of"),
        ("part_of", "ex:not_part_of"),
        ("of", "/a/b/part_of"),
        ("Hodgkin lymphoma", "Non-Hodgkin lymphoma"),
        ("elon musk", "concept_ceo_elon_musk"),
        ("Resurrection", "Alien: Resurrection"),
        ("Resurrection", "alien:_resurrection"),
        ("Zero", "Re:Zero"),
        ("10", "3:10"),
        ("DC", "AC/DC"),
        ("DC", "http://dbpedia.org/resource/AC/DC"),
        ("or", "and/or"),
        ("foaf:name", "schema:name"),
        ("ano", "año"),
        ("カス", "ガス"),
        ("कम", "काम"),
        ("a<b", "a>b"),
        ("Na", "Na+"),
        ("(+)-carvone", "(-)-carvone"),
        ("x2", "x²"),
        ("12", "1 2"),
        ("1 2", "1-2"),
    ],
)
def test_any_other_difference_stops_and_suggests(typed, name):
    with pytest.raises(InputError, match="Unknown entity") as refused:
        Names("entity", ["qqq", name]).find(typed)
    assert repr(name) in str(refused.value)


def test_a_label_has_no_namespace():
    with pytest.raises(InputError, match="Unknown entity"):
        Names("entity", ["q1"], ["re:publica"]).find("publica")


@pytest.mark.parametrize("piece", ["a b", "\N{COMBINING TILDE}\N{COMBINING CEDILLA}-", "\u0303\u0327\u0303"])
def test_a_huge_name_is_cut_short_in_the_message_and_found_if_it_is_exact(piece):
    with pytest.raises(InputError, match="Unknown relation") as refused:
        RELATIONS.find(piece * 300_000)
    assert len(str(refused.value)) < 1000
    assert Names("entity", [piece * 300_000]).find(piece * 300_000) == 0


def test_a_number_goes_to_the_attribute_of_exactly_its_name():
    older = Attributes(numbers={"M": np.array([1.0]), "m": np.array([2.0])})
    numbers = Attributes(numbers={"M": np.array([3.0])}).over(older).numbers
    assert (numbers["M"], numbers["m"]) == (3, 2)


def test_an_ambiguous_name_lists_its_matches():
    with pytest.raises(InputError, match="ambiguous.*'/film/film/country', '/tv/country'"):
        RELATIONS.find("country")


@pytest.mark.parametrize("typed", ["worksfro", "wrksFor"])
def test_an_unknown_name_lists_the_closest(typed):
    with pytest.raises(InputError, match="closest are 'concept:worksfor'"):
        RELATIONS.find(typed)


@pytest.mark.parametrize("typed", ["", "?", "(", "\0"])
def test_a_name_without_words_is_unknown(typed):
    with pytest.raises(InputError, match="Unknown relation"):
        RELATIONS.find(typed)


def test_shared_labels_are_told_apart_and_every_form_is_accepted():
    names = Names("entity", ["q1", "q2", "q3"], ["Paris", "Paris", "Lyon"], ["x:City", "x:Person|x:Myth", "x:City"])
    assert list(names.shown) == ["Paris (q1)", "Paris (q2)", "Lyon"]
    assert [names.find(text) for text in ("Paris (q2)", "q1", "lyon")] == [1, 0, 2]
    assert (names.of_type("city"), names.of_type("myth")) == ([0, 2], [1])


@pytest.mark.parametrize("typed", ["-5", "\N{EN DASH}5", "+5", "5-", "C++", "C--", "c#"])
def test_a_sign_is_part_of_a_name(typed):
    with pytest.raises(InputError, match="Unknown entity"):
        Names("entity", ["5", "C"]).find(typed)


def test_a_name_that_an_export_guarded_is_found_again():
    names = Names("entity", ["5", "-5", "=x", "x", "'x"])
    assert [names.find(text) for text in ("'-5", "'=x", "'x")] == [1, 2, 4]
