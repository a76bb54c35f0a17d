"""The entities or relations that are probably one, as a table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from kgpath.answering.presentation.display import AnswerTable
from kgpath.embeddings.text import AUTO, encoded
from kgpath.embeddings.text_model import NGRAMS, is_installed
from kgpath.graph.attributes import Attributes
from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.report import counted
from kgpath.matching.by_meaning import TextModel
from kgpath.matching.decisions import Decided
from kgpath.matching.entities import entity_matches
from kgpath.matching.matches import Match, Matches
from kgpath.matching.relations import relation_matches
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.errors import InputError
from kgpath.support.messages import notice
from kgpath.support.watching import offer_draft

COLUMNS = ["first", "second", "first_id", "second_id", "probability", "for", "against"]

_PROBABLE = 0.5

_FEW = 5
"""A graph without duplicates has unlikely pairs that add up to about that many."""

_NAMES_ENCODED = 5_000
_NAMES_ENCODED_ON_REQUEST = 100_000
"""A core encodes a few hundred names a second, and every name is compared with every other."""


def duplicate_table(
    data: Dataset, of: str, top: int | None, min_probability: float | None, decided: Decided, text_model: str | None
) -> AnswerTable:
    """The likeliest pairs. With neither limit, those are all that are likelier than not."""
    if top is None and min_probability is None:
        min_probability = _PROBABLE
    graph = data.evidence(None, "predict")
    names = graph.entities if of == "entities" else graph.relations
    sizes = graph.degree if of == "entities" else graph.type_counts.edges[::2]

    def draft(early: Matches) -> list[dict[str, Any]]:
        listing = early.taught(decided).listed(names, decided, top, min_probability or 0)
        return [_row(match, names, sizes) for match in listing.matches]

    model = _text_model(text_model)
    if of == "entities":
        matches = entity_matches(graph, decided, model, data.seed, lambda early: offer_draft(partial(draft, early)))
    else:
        matches = relation_matches(graph, decided, model, data.seed)
    listed, expected = matches.listed(names, decided, top, min_probability or 0)
    rows = [_row(match, names, sizes) for match in listed]
    table = AnswerTable(rows, columns=COLUMNS + (["inverse"] if of == "relations" else []))
    table.attrs["meaning"] = _meaning(listed, expected)
    return table


def _row(match: Match, names: Names, sizes: Ints) -> dict[str, Any]:
    """The one with more facts comes first, or else the one with the fuller name, since `merge` keeps the first."""
    first, second = sorted(match.ids, key=lambda at: (-sizes[at], -len(names[at]), names.keys[at]))
    return {
        "first": names[first],
        "second": names[second],
        "first_id": names.keys[first],
        "second_id": names.keys[second],
        "probability": match.probability,
        "for": match.supporting,
        "against": match.opposing,
        "inverse": match.is_inverse,
    }


def _meaning(listed: list[Match], expected: float) -> str:
    among_listed = sum(match.probability for match in listed)
    meaning = "A probability is the chance that the two are one."
    if listed:
        meaning += f" The list has {counted(len(listed), 'pair')}, and should be right in about {among_listed:,.0f}."
    if expected - among_listed >= _FEW:
        meaning += f" Some {expected - among_listed:,.0f} more may be among the less likely pairs."
    return meaning


def _text_model(name: str | None) -> TextModel | None:
    """A model that the user names must work. The default one is used if it can be had."""
    if name == NGRAMS or (name in (None, AUTO) and not is_installed()):
        return None

    def encode(texts: Sequence[str]) -> Floats | None:
        try:
            return encoded(Attributes(texts=texts), name or AUTO).vectors
        except InputError:
            if name:
                raise
            notice("Names are compared by their spelling alone, since the text model is not on this machine.")
            return None

    return TextModel(encode, _NAMES_ENCODED_ON_REQUEST if name else _NAMES_ENCODED)
