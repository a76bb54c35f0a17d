"""What two names say of whether they name one thing."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from kgpath.matching.blocking import Rule
from kgpath.matching.comparison import Comparison
from kgpath.matching.records import Records
from kgpath.matching.rows import cosines, uses
from kgpath.matching.words import FAINT, RESPELLED, SHORTENED, Likeness, is_mark, likeness, marks
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.support.errors import some_of

LIKENESSES = {
    Likeness.SAME: (2, "the names are the same, but for case, accents or punctuation"),
    Likeness.REORDERED: (1, "the names have the same words in another order"),
    Likeness.END: (0, "one name is the end of the other"),
    Likeness.BEGINNING: (-1, "one name is the beginning of the other"),
    Likeness.PART: (-1, "all words of one name are in the other"),
    Likeness.ACRONYM: (0, "one name is the other's initials"),
    Likeness.ABBREVIATED: (0, "one name abbreviates the other"),
    Likeness.MISSPELLED: (1, "the names differ by one typo"),
    Likeness.TWICE_MISSPELLED: (-1, "the names differ by two typos"),
    Likeness.OTHER_ENDING: (0, "the names differ only in their endings"),
    Likeness.SYNONYM: (-3, "the names mean much the same"),
    Likeness.SHARED_WORDS: (-6, "the names have only some words in common"),
    Likeness.UNLIKE: (-8, "the names are not alike"),
}
"""The log-odds that are expected of each before any other comparison, as round numbers, and its reason."""

_LONG_WORD = 9
"""Two words of this length seldom differ by one letter by chance. A round number."""

_LONG_ACRONYM = 4
"""Likewise."""


def likenesses(records: Records, pairs: Ints) -> Ints:
    """The `Likeness` of pairs `[N, 2]` whose shorter name comes first, `[N]`."""
    short = map(records.words.__getitem__, pairs[:, 0].tolist())
    long = map(records.words.__getitem__, pairs[:, 1].tolist())
    return np.fromiter(map(likeness, short, long), np.int64, len(pairs))


def name_comparisons(records: Records, short_forms: Rule, pairs: Ints, levels: Ints) -> list[Comparison]:
    """What is left to say of the names of pairs `[N, 2]` once their `likenesses` are known."""
    words = records.words
    short = pairs[:, 0]
    word_counts = np.array(list(map(len, words)))
    letter_counts = np.array([sum(map(len, name)) for name in words])
    further_words = word_counts[pairs[:, 1]] - word_counts[short]
    shortness, elsewhere, at_start = _slips(records, pairs, levels).T

    is_shortened = np.isin(levels, SHORTENED)
    others = _other_fitting_names(records, short_forms, short, is_shortened)
    is_same = np.isin(levels, (Likeness.SAME, Likeness.REORDERED))
    is_acronym = levels == Likeness.ACRONYM
    has_other_marks = _differ(map(marks, words), pairs)
    has_other_words = _differ((tuple(word for word in name if not is_mark(word)) for name in words), pairs)
    is_marked_apart = has_other_marks & ((levels != Likeness.UNLIKE) | ~has_other_words)
    shared_words = cosines(records.stems, records.count, pairs) ** 2 * (np.isin(levels, FAINT) & ~has_other_marks)

    def differing(row: int) -> list[str]:
        first, second = pairs[row]
        return sorted(set(words[first]) ^ set(words[second]))

    def ambiguity(row: int) -> str:
        names = "name" if others[row] == 1 else "names"
        return f"'{' '.join(words[short[row]])}' fits {others[row]:,} other {names} too"

    return [
        Comparison(is_shortened * np.log1p(others), -1, ambiguity),
        Comparison(is_same * np.log1p(others), -0.5, ambiguity),
        Comparison(
            (is_shortened & ~is_acronym) * np.log(further_words.clip(1)),
            -0.5,
            lambda row: f"one name has {further_words[row]} more words",
        ),
        Comparison(
            is_acronym * (_LONG_ACRONYM - letter_counts[short]).clip(0),
            -1,
            lambda row: "so few initials may agree by chance",
        ),
        Comparison(shortness, -3, lambda row: f"short words are often alike by chance: {some_of(differing(row))}"),
        Comparison(elsewhere, -2, lambda row: f"both spellings occur in other names: {some_of(differing(row))}"),
        Comparison(at_start, -1.5, lambda row: "a typo is seldom in a word's first letter"),
        Comparison(is_marked_apart, -3, lambda row: "a number, a sign or a negation tells the names apart"),
        Comparison(shared_words, 3, lambda row: "the names share rare words"),
    ]


def _differ(forms: Iterable[tuple[str, ...]], pairs: Ints) -> Mask:
    """Whether the two of each pair have different forms, given a form for each record, `[N]`."""
    numbers: dict[tuple[str, ...], int] = {}
    ids = np.array([numbers.setdefault(form, len(numbers)) for form in forms])
    return ids[pairs[:, 0]] != ids[pairs[:, 1]]


def _other_fitting_names(records: Records, short_forms: Rule, short: Ints, is_shortened: Mask) -> Ints:
    """How many names each `short` record's fits, besides its own and its partner's, `[N]`.

    For a shortened name, those that differ only in case or punctuation count as one.
    """
    count = records.count
    spellings = {"".join(name): at for at, name in enumerate(records.words[:count])}
    distinct_names = short_forms.offered[list(spellings.values())]
    of_distinct = short_forms.sought @ uses(distinct_names, len(spellings))
    of_all = short_forms.sought @ uses(short_forms.offered, count)
    is_in_use = short_forms.sought @ uses(short_forms.sought, count) > 0
    fitting = np.where(is_shortened, of_distinct[short], of_all[short])
    return (fitting - is_in_use[short] - 1).clip(0).astype(np.int64)


def _slips(records: Records, pairs: Ints, levels: Ints) -> Floats:
    """Of the words in which two respelled names differ, `[N, 3]`.

    The columns are how short they are, how much all are used in other names, and whether they begin differently.
    """
    in_use = Counter(word for name in records.words[: records.count] for word in set(name))
    slips = np.zeros((len(pairs), 3), np.float32)
    for row in np.flatnonzero(np.isin(levels, RESPELLED)).tolist():
        first, second = pairs[row].tolist()
        differing = set(records.words[first]) ^ set(records.words[second])
        own = {*records.words[records.origin[first]], *records.words[records.origin[second]]}
        length = max(map(len, differing), default=_LONG_WORD)
        elsewhere = min((in_use[word] - (word in own) for word in differing), default=0)
        begin_differently = len(differing) == len({word[0] for word in differing}) == 2
        slips[row] = max(np.log(_LONG_WORD / length), 0), np.log1p(elsewhere), begin_differently
    return slips
