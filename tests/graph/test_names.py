import pytest

from kgpath import InputError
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
    assert [names.find(text) for text in ("007", "7", "ana", "sao paulo")] == [0, 1, 3, 4]


def test_a_loose_entity_match_is_announced_and_keeps_numbers_apart(caplog):
    names = Names("entity", ["Gene 12", "Ana Ruiz"])
    assert names.find("ruiz") == 1
    assert "Taking 'ruiz' to mean 'Ana Ruiz'" in caplog.text
    with pytest.raises(InputError, match="Unknown"):
        names.find("gene 1.2")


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
