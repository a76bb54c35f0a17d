"""Which of the entities that a text names is the answer, judged by the words around each name.

After "born in" comes a birthplace, and in "a kind of" a broader term. A small network learns that for each edge type:

    odds(mention) = exp(bias_r + out_r . relu(measures @ inner + shift + the vectors of the words around it))

A text's mentions compete with each other, and with odds of 1 that the answer is not named at all.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from kgpath.members.text.mentions import LONGEST_NAME, MOST_NAMESAKES, Words
from kgpath.members.text.wording import Wording
from kgpath.numerics.arrays import Floats, Ints, ranges, stable_hashes
from kgpath.support.stored import Arrays

# None of these was tuned.
_COMMON_WORDS = 1000  # that get vectors
_FEWEST_USES = 5  # of such a word
_WIDTH = 48
_PAIRS_AT_ONCE = 2048  # bounds the memory of their cosines

_SLOTS = 5  # two words before a name, its first word, and two words after it
_MEASURES = 10
_HIGHEST_LOG_ODDS = 30.0


class Phrases(NamedTuple):
    """The M mentions in N entities' texts, text by text. A name stands for each of the entities that have it.

    Attributes:
        starts: Of each text's mentions, `[N + 1]`.
        text: Whose text it is in, `[M]`.
        named: `[M]`.
        measures: `[M, measures]`.
        words: The rows in the table of words' vectors, `[M, slots]`.
    """

    starts: Ints
    text: Ints
    named: Ints
    measures: Floats
    words: Ints

    @classmethod
    def of(cls, wording: Wording, vectors: Floats, vocabulary: np.ndarray) -> "Phrases":
        """`vectors` `[N, D]` have unit length or none, and the `vocabulary` is that of `common_words`."""
        bearers = _bearers(wording.names)
        spans = np.array(list(_spans(wording, list(bearers), vocabulary)), np.int32).reshape(-1, 7 + _SLOTS)
        namesakes = np.array([len(entities) for entities in bearers.values()], np.int64)
        stops = namesakes.cumsum()[spans[:, 1]]
        positions, span = ranges(stops - namesakes[spans[:, 1]], stops)
        named = np.array([entity for entities in bearers.values() for entity in entities], np.int64)[positions]
        is_other = named != spans[span, 0]
        named = named[is_other]
        span = span[is_other]

        text, name, is_in_name, place, length, is_in_longer, text_length = spans[span, :7].T
        cosine = _cosines(vectors, text, named)
        # The factors and offsets only bring each measure near to the range from -2 to 2.
        measures = [
            is_in_name,
            np.log1p(place),
            np.log(length),
            is_in_longer,
            np.log(text_length) - 3,
            np.log(namesakes[name]),
            np.log(np.bincount(spans[:, 1])[name] / len(vectors)) / 2 + 3,
            5 * cosine,
            5 * _below_best(cosine, span),
            5 * _below_best(cosine, text),
        ]
        words = spans[span, 7:] + (len(vocabulary) + 1) * np.arange(_SLOTS, dtype=np.int32)
        starts = text.searchsorted(np.arange(len(vectors) + 1))
        return cls(starts, text, named, np.stack(measures, 1, dtype=np.float32), words)

    def in_texts(self, texts: Ints) -> tuple[Ints, Ints]:
        """The mentions in those entities' texts, and the position in `texts` that owns each."""
        return ranges(self.starts[texts], self.starts[texts + 1])

    def chances(self, weights: Arrays, texts: Ints, edge_type: int) -> tuple[Ints, Floats]:
        """The mentions in those texts, and the chance of each that it is the answer of its text's entity."""
        mentions, owner = self.in_texts(texts)
        around = weights["words"][self.words[mentions]].sum(1)
        odds = np.exp(log_odds(weights, self.measures[mentions], around, edge_type))
        return mentions, odds / (1 + np.bincount(owner, odds))[owner]


def log_odds(w: Mapping[str, Any], measures: Any, around: Any, edge_types: Any) -> Any:
    """Of M mentions, from the sums of their words' vectors `[M, width]`, in NumPy arrays or tensors alike, `[M]`."""
    hidden = (measures @ w["inner"] + w["shift"] + around).clip(0)
    return ((hidden * w["out"][edge_types]).sum(1) + w["bias"][edge_types]).clip(None, _HIGHEST_LOG_ODDS)


def common_words(wording: Wording, entities: Ints) -> np.ndarray:
    """The hashes of the tokens that those entities' texts use most."""
    uses = Counter(token for entity in entities.tolist() for token in wording.tokens[entity])
    ranked = sorted((-count, token) for token, count in uses.items() if count >= _FEWEST_USES)
    return stable_hashes(0, [token for _, token in ranked[:_COMMON_WORDS]])


def initial_weights(words: int, edge_types: int, seed: int) -> Arrays:
    """For a vocabulary of that many `words`, by their names in the formula above. Every mention starts unlikely."""
    rng = np.random.default_rng(seed)
    weights = {
        "inner": rng.uniform(-1, 1, (_MEASURES, _WIDTH)) / np.sqrt(_MEASURES),
        "shift": np.zeros(_WIDTH),
        "words": np.zeros((_SLOTS * (words + 1), _WIDTH)),
        "out": np.zeros((edge_types, _WIDTH)),
        "bias": np.full(edge_types, -4.0),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _bearers(names: list[Words]) -> dict[Words, list[int]]:
    """The entities by their name."""
    bearers = defaultdict(list)
    for entity, name in enumerate(names):
        if 0 < len(name) <= LONGEST_NAME:
            bearers[name].append(entity)
    return {name: entities for name, entities in bearers.items() if len(entities) <= MOST_NAMESAKES}


def _spans(wording: Wording, names: list[Words], vocabulary: np.ndarray) -> Iterator[tuple[int, ...]]:
    """Where each text first has each of the `names`, within its own name and after it. See `Phrases.of`."""
    number_of = {name: number for number, name in enumerate(names)}
    longest_from = {name[0]: len(name) for name in sorted(names, key=len)}
    rank_of = {key: rank for rank, key in enumerate(vocabulary.tolist(), 1)}
    used = list({token for tokens in wording.tokens for token in tokens})
    row_of = {token: rank_of.get(key, 0) for token, key in zip(used, stable_hashes(0, used).tolist(), strict=True)}
    for text, (own_name, tokens) in enumerate(zip(wording.names, wording.tokens, strict=True)):
        rows = [0, 0, *(row_of[token] for token in tokens), 0, 0]
        seen = set()
        furthest = 0
        for start, token in enumerate(tokens):
            for stop in range(min(start + longest_from.get(token, 0), len(tokens)), start, -1):
                name = number_of.get(tokens[start:stop])
                is_in_name = start < len(own_name)
                if name is not None and (name, is_in_name) not in seen:
                    seen.add((name, is_in_name))
                    place = max(start - len(own_name), 0)
                    around = *rows[start : start + 3], *rows[stop + 2 : stop + 4]
                    yield text, name, is_in_name, place, stop - start, stop <= furthest, len(tokens), *around
                    furthest = max(furthest, stop)


def _cosines(vectors: Floats, first: Ints, second: Ints) -> Floats:
    cosines = np.empty(len(first), np.float32)
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        cosines[some] = np.einsum("nd,nd->n", vectors[first[some]], vectors[second[some]])
    return cosines


def _below_best(cosines: Floats, groups: Ints) -> Floats:
    """Each cosine less the highest of its group."""
    best = np.full(groups.max(initial=0) + 1, -1, np.float32)
    np.maximum.at(best, groups, cosines)
    return cosines - best[groups]
