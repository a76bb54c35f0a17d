from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgpath.graph.names import Names
from kgpath.matching.variants import Variants
from kgpath.matching.words import Likeness, likeness, spoken_names, words_of


@pytest.mark.parametrize(
    ("short", "long", "expected"),
    [
        ("Müller", "MULLER", "SAME"),
        ("worksFor", "works_for", "SAME"),
        ("OpenSocial", "open social", "SAME"),
        ("Lovelace, Ada", "Ada Lovelace", "REORDERED"),
        ("Lovelace", "Ada Lovelace", "END"),
        ("Acme", "Acme Ltd.", "BEGINNING"),
        ("北京", "北京市", "BEGINNING"),
        ("Oxford University", "University of Oxford", "PART"),
        ("MIT", "Massachusetts Institute of Technology", "ACRONYM"),
        ("U.S.A.", "United States of America", "ACRONYM"),
        ("J. R. Tolkien", "John Ronald Reuel Tolkien", "ABBREVIATED"),
        ("Univ. of Oxford", "University of Oxford", "ABBREVIATED"),
        ("Jon Smith", "John Smith", "MISSPELLED"),
        ("Shwarzeneger", "Schwarzenegger", "TWICE_MISSPELLED"),
        ("works at", "is working at", "OTHER_ENDING"),
        ("North Korea", "Northern Ireland", "UNLIKE"),
        ("Ada Smith", "Bernard Smith", "SHARED_WORDS"),
        ("works for", "works with", "SHARED_WORDS"),
        ("US", "UK", "UNLIKE"),
        ("Q123", "Q124", "UNLIKE"),
        ("-5", "5", "UNLIKE"),
        ("1.2", "12", "UNLIKE"),
        ("C#", "C++", "UNLIKE"),
        ("Henry VII", "Henry VIII", "UNLIKE"),
        ("is a part of", "is not a part of", "UNLIKE"),
        ("does treat", "doesn't treat", "UNLIKE"),
        ("can't use", "cannot use", "SAME"),
        ("activates", "inactivates", "UNLIKE"),
        ("hypotension", "hypertension", "UNLIKE"),
        ("typical", "atypical", "UNLIKE"),
        ("काम", "कौमी", "UNLIKE"),
        ("", "", "UNLIKE"),
    ],
)
def test_the_likeness_of_two_names(short, long, expected):
    assert likeness(words_of(short), words_of(long)).name == expected


def test_a_name_is_its_label_or_its_key_without_a_namespace():
    keys = ["http://example.org/New_York%20City", "wd:Q60", "_:b1", "AC/DC", "http://example.org/city/1"]
    assert spoken_names(Names("entity", keys, ["", "NYC", "", "", ""])) == ["New_York City", "NYC", "", "AC/DC", ""]


@given(st.text(max_size=30), st.text(max_size=30))
def test_any_two_texts_have_a_likeness_and_a_text_is_the_same_as_itself(first, second):
    short, long = sorted((words_of(first), words_of(second)), key=len)
    assert likeness(short, long) in Likeness
    assert likeness(long, long) == (Likeness.SAME if long else Likeness.UNLIKE)


def test_variants_have_every_likeness_that_spelling_can_show():
    names = [words_of(name) for name in ("Augusta Ada Lovelace", "Charles Babbage", "Charles Darwin", "Hypatia")]
    variants = Variants(names, np.random.default_rng(0))
    drawn = [(variants.of(name), name) for name in names * 200]
    found = Counter(likeness(*sorted(pair, key=len)) for pair in drawn if pair[0])
    assert set(found) == set(Likeness) - {Likeness.SYNONYM}
