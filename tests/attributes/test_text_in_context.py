"""The parts of `text` that read single words, and the texts around an entity."""

import numpy as np
import pandas as pd
import pytest
from curated import table, triples
from described import SETTINGS, library
from sklearn.feature_extraction.text import TfidfTransformer

import kgpath
from kgpath.api.run import stored_run
from kgpath.graph.queries import Queries
from kgpath.members.text.wording import Overlap, Wording

TOWNS = [f"{start}{end}" for start in ("Ash", "Bel", "Cor", "Dun", "Elm") for end in ("ford", "wick", "holm", "gate")]


def text_member(run, relation):
    stack, graph = stored_run(run).reasoner(run.data.relations.find(relation))
    return stack.members["text"], graph


def test_the_words_before_a_name_tell_which_named_entity_is_the_answer():
    rng = np.random.default_rng(0)
    facts = []
    texts = [(town, "a town") for town in TOWNS]
    for number in range(300):
        born, died = rng.choice(TOWNS, 2, replace=False)
        phrases = rng.permutation([f"born in {born}", f"buried in {died}"])
        facts.append((f"person {number}", "birthplace", born))
        texts.append((f"person {number}", f"a poet, {' and '.join(phrases)}"))
    run = kgpath.train(table(facts), text=pd.DataFrame(texts, columns=["id", "text"]), settings=SETTINGS)
    member, graph = text_member(run, "birthplace")
    people, towns = run.data.pairs(0, "test").T

    def share_right(text, part):
        scores = text.score_parts(graph, Queries.of(people, 0))[text.parts.index(part)]
        return (scores.argmax(1) == towns).mean()

    assert share_right(member, "phrase") > 0.95
    assert share_right(member, "mentions") < 0.75
    assert share_right(member.untrained(), "phrase") < 0.75


def test_a_hidden_fact_adds_nothing_to_the_texts_around_its_ends():
    facts, texts, _ = library(60)
    run = kgpath.train(facts, "keptOn", agent="none", text=texts, settings=SETTINGS)
    member, graph = text_member(run, "keptOn")
    edge_type = 2 * run.data.relations.find("keptOn")
    around = [member.parts.index(part) for part in member.parts if "neighbours" in part]
    around += [member.parts.index(part) for part in ("text", "answers", "askers")]
    for fact in [fact for fact in triples(facts) if fact[1] == "keptOn"][:4]:
        book, shelf = (run.data.entities.find(name) for name in fact[::2])
        _, without = text_member(run.on(remove=[fact]), "keptOn")
        for asking, asked, answer in ((book, edge_type, shelf), (shelf, edge_type + 1, book)):
            hidden = member.score_parts(graph, Queries.of(asking, asked, answer))[around, 0, answer]
            removed = member.score_parts(without, Queries.of(asking, asked))[around, 0, answer]
            assert hidden == pytest.approx(removed, abs=1e-3)


def test_shared_words_are_weighed_as_scikit_learn_weighs_them():
    texts = ["a red red fox", "the red hen", "a fox and a hen", "snow", ""]
    counts = Wording.of([f"E{number}" for number in range(5)], texts).word_counts()
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts.toarray()).toarray()
    everyone = np.arange(5)
    assert Overlap(counts, everyone).cosines(everyone) == pytest.approx(vectors @ vectors.T, abs=1e-6)
