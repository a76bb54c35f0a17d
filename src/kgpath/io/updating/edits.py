"""The history of what users, reviewers and the source have said of facts, replayed over what the source says now.

The latest word on a fact wins, and a change in the source is a word too. Only a rejection outlasts that, since a source
that is made anew may well repeat its mistake. Overruled words are kept, since a later one may be taken back.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import Facts
from kgpath.graph.ledger import DateEdit, Edit, Fact, State, ids_by_key, rows_of, table_of
from kgpath.io.changes import applied
from kgpath.io.report import counted, sentence
from kgpath.io.updating.date_edits import redated, with_source_dates
from kgpath.io.updating.same_facts import is_among
from kgpath.io.updating.spellings import spelled, spellings
from kgpath.support.arguments import argument
from kgpath.support.messages import notice

Decided = tuple[str, str, str, str | None, str]
"""A reviewer's last word on a fact: its keys; "accepted", "rejected", or None if it was taken back; and the time."""


def with_decisions(edits: Sequence[Edit], decided: Iterable[Decided], data: Dataset) -> list[Edit]:
    """The edits with the decisions, oldest first, that they lack, and without those that were changed or undone."""
    earlier = decisions_in(edits, data)
    new = []
    replaced = set()
    for head, relation, tail, verdict, time in decided:
        [fact] = spelled([(head, relation, tail)], data)
        state: State = "true" if verdict == "accepted" else "false"
        if verdict and earlier.get(fact) == (state, time):
            continue
        replaced.add(fact)
        if verdict:
            new.append(Edit(*fact, state, "reviewer", time))
    kept = []
    for word in _words(edits):
        if word[0].by != "reviewer" or spelled(word, data)[0] not in replaced:
            kept += word
    return kept + _with_copies(new, data)


def decisions_in(edits: Sequence[Edit], data: Dataset) -> dict[Fact, tuple[State, str]]:
    """The state and the time of the reviewers' last decision on each fact."""
    decided = [edit for edit in edits if edit.by == "reviewer" and not edit.is_copy]
    return {fact: (edit.state, edit.time) for fact, edit in zip(spelled(decided, data), decided, strict=True)}


def with_given(edits: Sequence[Edit], given: Sequence[Edit], data: Dataset) -> list[Edit]:
    """The edits, and after them the last of the `given` ones on each fact."""
    latest = dict(zip(spelled(given, data), given, strict=True))
    return [*edits, *_with_copies(list(latest.values()), data)]


def edited(source: Dataset, edits: Sequence[Edit], old: Dataset, dates: Sequence[DateEdit] = ()) -> Dataset:
    """A source, `with_names_for` the edits, as they leave it. Its ledger has them, and its changes since `old`.

    The edits of dates that `old` has apply too, and after them the further `dates`.
    """
    data = _with_edits(source, edits, old)
    return redated(source, data, [edit[:3] for edit in rows_of(Edit, data.ledger.edits)], old, dates)


def _with_edits(source: Dataset, edits: Sequence[Edit], old: Dataset) -> Dataset:
    if not edits:
        return replace(source, ledger=replace(source.ledger, edits=table_of(Edit)))
    facts = spelled((edit for edit in edits if edit.by != "source"), source)
    in_source = dict(zip(facts, _states(facts, source), strict=True))
    changed = _changed(in_source, source, old)
    history = [edit for edit in edits if edit.source]
    history += [Edit(*fact, in_source[fact], "source") for fact in changed]
    history += _news([edit for edit in edits if not edit.source], history, in_source, source)
    history = [
        edit._replace(source=in_source[fact])
        for fact, edit in zip(spelled(history, source), history, strict=True)
        if fact in in_source  # else the source alone is left to speak of it
    ]
    states = _replayed(history, source)
    repeated = [fact for fact in changed if (in_source[fact], states.get(fact)) == ("true", "false")]
    for fact in repeated[:1]:
        notice(
            f"The source has gained {counted(len(repeated), 'rejected fact')}, such as {sentence(fact)}. "
            f"A rejection stands until it is taken back, or the fact is given as {argument('add')}."
        )
    return replace(_with_states(source, states), ledger=replace(source.ledger, edits=table_of(Edit, history)))


def additions_in(edits: Sequence[Edit], data: Dataset) -> list[Fact]:
    """The facts that somebody called true and the source lacked, unless it or the user has spoken of them since."""
    is_added = {}
    for fact, edit in zip(spelled(edits, data), edits, strict=True):
        if edit.by == "source" or edit.state == "absent":
            is_added[fact] = False
        elif edit.state == "true" and not edit.is_copy:
            is_added[fact] = edit.source != "true"
    return [fact for fact in is_added if is_added[fact]]


def with_names_for(data: Dataset, edits: Sequence[Edit]) -> Dataset:
    """With the entities and the relations that only the edits' true facts have."""
    true = additions_in(edits, data)
    entities = sorted({key for fact in true for key in fact[::2] if key not in data.entities.ids})
    relations = sorted({fact[1] for fact in true}.difference(data.relations.keys))
    if not entities and not relations:
        return data
    return replace(data, entities=data.entities.extended(entities), relations=data.relations.extended(relations))


def unedited(data: Dataset) -> Dataset:
    """A run's data with its edited facts as its source last had them."""
    states = _last_read(data)
    data = _with_states(data, {fact: state for fact, state in states.items() if fact[0] != fact[2] or state != "true"})
    return with_source_dates(data)


def _last_read(data: Dataset) -> dict[Fact, State]:
    """What a run's source had of each of its edited facts."""
    edits = rows_of(Edit, data.ledger.edits)
    return {fact: edit.source or "absent" for fact, edit in zip(spelled(edits, data), edits, strict=True)}


def _with_copies(edits: Sequence[Edit], data: Dataset) -> list[Edit]:
    """Each, followed by a copy for each other spelling of its fact."""
    rows = []
    for edit, facts in zip(edits, spellings(edits, data), strict=True):
        rows += [edit, *(Edit(*fact, edit.state, edit.by, edit.time, is_copy=True) for fact in facts[1:])]
    return rows


def _words(edits: Iterable[Edit]) -> list[list[Edit]]:
    """Each edit with its copies."""
    words: list[list[Edit]] = []
    for edit in edits:
        if edit.is_copy:
            words[-1].append(edit)
        else:
            words.append([edit])
    return words


def _changed(in_source: dict[Fact, State], source: Dataset, old: Dataset) -> list[Fact]:
    """The facts on which the source has changed its mind. Merging or parting names is no such change."""
    facts = list(in_source)
    last_read = _last_read(old)
    before = [last_read.get(*known) for known in zip(spelled(facts, old), _states(facts, old), strict=True)]
    differing = [fact for fact, state in zip(facts, before, strict=True) if state != in_source[fact]]
    ways = zip(differing, spellings(differing, old), spellings(differing, source), strict=True)
    return [fact for fact, then, now in ways if set(then) == set(now)]


def _news(new: Sequence[Edit], history: Sequence[Edit], in_source: dict[Fact, State], data: Dataset) -> list[Edit]:
    """The `new` edits but for a user's that repeat the last word, if nobody can take that back or has overruled it."""
    settled: dict[Fact, State | None] = dict(in_source)
    for fact, edit in zip(spelled(history, data), history, strict=True):
        settled[fact] = None if edit.by in ("reviewer", "source") else edit.state
    news = []
    for word in _words(new):
        facts = spelled(word, data)
        is_decision = word[0].by == "reviewer"
        if is_decision or any(settled[fact] != word[0].state for fact in facts):
            news += word
            settled |= dict.fromkeys(facts, None if is_decision else word[0].state)
    return news


def _replayed(history: Sequence[Edit], data: Dataset) -> dict[Fact, State]:
    """The state of each fact on which the source does not have the last word."""
    once_in_source = set(spelled((edit for edit in history if edit.by == "source" or edit.source == "true"), data))
    states: dict[Fact, State] = {}
    for word in _words(history):
        said = word[0]
        rows = zip(spelled(word, data), word, strict=True)
        in_source = {fact: edit.source for fact, edit in rows if fact[0] != fact[2] or edit.head == edit.tail}
        facts = list(in_source)
        if said.state == "true":  # of names that have been parted since, it need not be true of each
            facts = [fact for fact in facts if fact in once_in_source] or facts[:1]
        for fact in facts:
            if said.by == "source":
                if states.get(fact) != "false":
                    states.pop(fact, None)
            elif said.state != "absent" or states.get(fact, in_source[fact]) != "false":
                states[fact] = said.state
    return states


def _states(facts: Sequence[Fact], data: Dataset) -> list[State]:
    triples = ids_by_key(facts, data.entities, data.relations)
    return np.select(
        [is_among(triples, data.facts_ever.triples), is_among(triples, data.refuted)], ["true", "false"], "absent"
    ).tolist()


def _with_states(data: Dataset, states: dict[Fact, State]) -> Dataset:
    """A true fact that it has already stays in its split."""
    now = _states(list(states), data)
    changes = {fact: state for (fact, state), before in zip(states.items(), now, strict=True) if state != before}
    if not changes:
        return data

    def having(wanted: State) -> Facts:
        facts = [fact for fact, state in changes.items() if state == wanted]
        triples = ids_by_key(facts, data.entities, data.relations)
        return Facts(triples[(triples >= 0).all(1)], truth=wanted != "false")

    absent = having("absent")
    data = applied(data, having("true"), absent, having("false"))
    return data.with_parts({"refuted": data.parts["refuted"].without(absent)})
