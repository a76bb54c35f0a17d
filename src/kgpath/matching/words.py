"""A name as words, and the ways in which two names can be alike."""

import re
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

from rapidfuzz.distance import OSA, Postfix, Prefix

from kgpath.graph.names import Names, without_accents
from kgpath.graph.spelling import local_names

Words = tuple[str, ...]

_IDEOGRAPHS = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"""
    (?<!\S)-\d+ | \d+ | [+\#]+                                           # -5 is not 5, and C++ is not C
    | [{_IDEOGRAPHS}]                                                    # these scripts have no spaces
    | [^\s\d!-/:-@\[-`{{-~\u2000-\u206f\u3000-\u303f{_IDEOGRAPHS}]+      # unlike \w, it keeps vowel signs
    """,
    re.VERBOSE,
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CONTRACTED_NOT = re.compile(r"(?:(?<=can)(?:['\u2019]t|not)|(?<!ca)n['\u2019]t)\b")
_MARK = re.compile(r"-?\d+|[+#]+|i{2,3}|iv|vi{1,3}|ix|x[iv]+|jr|sr")
_NEGATIONS = frozenset(("not", "no", "non", "never", "anti", "without"))

_LONGEST_NAME = 200
"""The characters that are compared. Some graphs have whole paragraphs as names."""

SHORT_WORD = 3
"""A word of no more letters, such as "of", may be missing from an acronym, and is too short to misspell."""

_LONG_NAME = 8
"""The letters of a name that is still recognised after two typos."""

_STEM = 4
"""The letters that two forms of a word share at least."""

_ENDING = 3
"""And the letters that either has besides, at most."""


class Likeness(IntEnum):
    """How a name stands to one that is no shorter. These are what Splink calls the levels of a comparison."""

    SAME = 0
    REORDERED = 1
    END = 2
    BEGINNING = 3
    PART = 4
    ACRONYM = 5
    ABBREVIATED = 6
    MISSPELLED = 7
    TWICE_MISSPELLED = 8
    OTHER_ENDING = 9
    SYNONYM = 10
    SHARED_WORDS = 11
    UNLIKE = 12


SHORTENED = (Likeness.END, Likeness.BEGINNING, Likeness.PART, Likeness.ACRONYM, Likeness.ABBREVIATED)
"""The likenesses in which the shorter name says less, and so may fit others too."""

RESPELLED = (Likeness.MISSPELLED, Likeness.TWICE_MISSPELLED, Likeness.OTHER_ENDING)

FAINT = (Likeness.SHARED_WORDS, Likeness.UNLIKE)
"""Those that hardly speak for a pair."""


def words_of(name: str) -> Words:
    """Without case, accents and punctuation. `worksFor` is two words, and so is `Q42`."""
    spaced = _CAMEL_HUMP.sub(" ", without_accents(name[:_LONGEST_NAME]))
    return tuple(_WORD.findall(_CONTRACTED_NOT.sub(" not", spaced.casefold())))


def spoken_names(names: Names) -> list[str]:
    """What people call each: its label, or else its key without a namespace. A blank node or a number has no name."""
    labels = names.labels or [""] * len(names)
    return [label or _local_name(key) for key, label in zip(names.keys, labels, strict=True)]


def _local_name(key: str) -> str:
    if key.startswith("_:"):
        return ""
    found = local_names(key)
    if not found:
        return key
    return "" if found[0].isdigit() else unquote(found[0])


@lru_cache(maxsize=2**16)
def is_mark(word: str) -> bool:
    """Whether it is a number, a sign or a negation. Such a word is there to tell two things apart."""
    return word in _NEGATIONS or _MARK.fullmatch(word) is not None


def marks(words: Words) -> Words:
    return tuple(filter(is_mark, words))


def is_worded(words: Words) -> bool:
    """Whether it is a name in words, and not a code such as Q42."""
    return bool(words) and (not marks(words) or any(len(word) > SHORT_WORD and not is_mark(word) for word in words))


def acronyms(words: Words) -> set[str]:
    """With the short words, and without them."""
    initials = "".join(word[0] for word in words)
    initials_of_long = "".join(word[0] for word in words if len(word) > SHORT_WORD)
    return {acronym for acronym in (initials, initials_of_long) if len(acronym) > 1}


def likeness(short: Words, long: Words) -> Likeness:
    """The closest that holds, for a name and one with no fewer words. Only text vectors find a `SYNONYM`."""
    if not short:
        return Likeness.UNLIKE
    short_marks = marks(short)
    long_marks = marks(long)
    # A name may leave out a number, but not a negation.
    if short_marks != long_marks and ((short_marks and long_marks) or _NEGATIONS & {*short_marks, *long_marks}):
        return Likeness.UNLIKE
    short_letters = "".join(short)
    long_letters = "".join(long)
    if short_letters == long_letters:
        return Likeness.SAME
    if sorted(short) == sorted(long):
        return Likeness.REORDERED
    if len(short) < len(long) and set(short) <= set(long):
        if long[-len(short) :] == short:
            return Likeness.END
        return Likeness.BEGINNING if long[: len(short)] == short else Likeness.PART
    if len(short_letters) <= len(long) and short_letters in acronyms(long):
        return Likeness.ACRONYM
    slips = OSA.distance(short_letters, long_letters, score_cutoff=2)
    is_opposite = slips == 1 and any(f"a{word}" in long for word in set(short) - set(long))  # as "atypical" is
    if slips == 1 and len(long_letters) > SHORT_WORD and not is_opposite:
        return Likeness.MISSPELLED
    if _differ_in_endings(short, long):
        return Likeness.OTHER_ENDING
    if _abbreviates(short, long):
        return Likeness.ABBREVIATED
    if slips == 2 and len(long_letters) >= _LONG_NAME and _differ_in_two_places(short_letters, long_letters):
        return Likeness.TWICE_MISSPELLED
    return Likeness.UNLIKE if set(short).isdisjoint(long) else Likeness.SHARED_WORDS


def _differ_in_two_places(first: str, second: str) -> bool:
    """Two slips side by side make another word, as in "inactive" or "hypotension"."""
    alike = Prefix.similarity(first, second) + Postfix.similarity(first, second)
    return max(len(first), len(second)) - alike > SHORT_WORD


def _differ_in_endings(short: Words, long: Words) -> bool:
    """As "works at" and "is working at" do. The long name may have further short words."""
    lacking = [word for word in short if word not in long]
    further = [word for word in long if word not in short and len(word) > SHORT_WORD]
    return len(lacking) == len(further) and all(map(_is_form_of, lacking, further))


def _is_form_of(word: str, other: str) -> bool:
    return Prefix.similarity(word, other) >= max(_STEM, len(word) - _ENDING, len(other) - _ENDING)


def _abbreviates(short: Words, long: Words) -> bool:
    """As "J. R. Tolkien" does: each word begins one of the long name's, both ends are there, and one word is whole."""
    if set(short).isdisjoint(long) or not (long[0].startswith(short[0]) and long[-1].startswith(short[-1])):
        return False
    remaining = iter(long)
    return all(any(other.startswith(word) for other in remaining) for word in short)
