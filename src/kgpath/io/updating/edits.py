"""The words of users and reviewers on facts, laid over what a source says.

The latest word on a fact wins, and a change in the source is a word too: an edit lasts until the source changes its
mind about that fact. Only a rejection outlasts that, since a source that is made anew may well repeat its mistake.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import Facts
from kgpath.graph.ledger import Edit, Fact, State, ids_by_key, rows_of, table_of
from kgpath.io.changes import applied
from kgpath.io.report import counted, sentence
from kgpath.io.updating.same_facts import is_among
from kgpath.support.arguments import argument
from kgpath.support.messages import notice

Decided = tuple[str, str, str, str | None, str]
"""A reviewer's last word on a fact: its keys; "accepted", "rejected", or None if it was taken back; and the time."""


def with_decisions(edits: Sequence[Edit], decided: Iterable[Decided], data: Dataset) -> tuple[list[Edit], list[Fact]]:
    """The edits with the decisions, oldest first, that they lack; and the facts whose decision was undone."""
    earlier = {fact: edit for fact, edit in zip(spelled(edits, data), edits, strict=True) if edit.by == "reviewer"}
    new = []
    undone = []
    replaced = set()
    for head, relation, tail, verdict, time in decided:
        [fact] = spelled([(head, relation, tail)], data)
        state: State = "true" if verdict == "accepted" else "false"
        before = earlier.get(fact)
        if before and verdict and (before.state, before.time) == (state, time):
            continue
        replaced.add(fact)
        if verdict:
            new.append(Edit(*fact, state, "reviewer", time))
        elif before:
            undone += [fact, before[:3]]
    is_replaced = (fact in replaced for fact in spelled(edits, data))
    kept = [edit for edit, is_gone in zip(edits, is_replaced, strict=True) if not is_gone or edit.by != "reviewer"]
    return kept + new, undone


def with_given(edits: Sequence[Edit], given: Sequence[Edit], data: Dataset) -> list[Edit]:
    """The edits, and after them the `given` ones, which take the place of any on the same facts."""
    latest = dict(zip(spelled(given, data), given, strict=True))
    kept = []
    for fact, edit in zip(spelled(edits, data), edits, strict=True):
        if fact not in latest:
            kept.append(edit)
        elif edit.applies and edit.by != "reviewer" and edit.state == latest[fact].state:
            kept.append(edit)  # so that giving a file again changes nothing
            del latest[fact]
        elif edit.by == "reviewer":
            is_overruled = edit.state != latest[fact].state
            kept.append(edit._replace(applies=edit.applies and not is_overruled))
    return kept + list(latest.values())


def edited(source: Dataset, edits: Sequence[Edit]) -> Dataset:
    """A source, `with_names_for` the edits, with those that still hold. Its ledger has them, and spent decisions."""
    if not edits:
        return replace(source, ledger=replace(source.ledger, edits=table_of(Edit)))
    facts = spelled(edits, source)
    states: dict[Fact, State] = {}
    kept = []
    repeated = []
    for fact, edit, in_source in zip(facts, edits, _states(facts, source), strict=True):
        has_changed = edit.source not in ("", in_source)
        before = states.get(fact, in_source)
        is_needless = before == edit.state or (before, edit.state) == ("false", "absent")
        applies = edit.applies and (edit.state == "false" or not (has_changed or is_needless))
        is_merged_loop = fact[0] == fact[2] and edit.head != edit.tail
        if applies and not is_merged_loop:
            states[fact] = edit.state
        if applies and has_changed and in_source == "true":
            repeated.append(fact)
        if applies or edit.by == "reviewer":
            kept.append(edit._replace(source=in_source if applies else "", applies=applies))
    for fact in repeated[:1]:
        notice(
            f"The source has gained {counted(len(repeated), 'rejected fact')}, such as {sentence(fact)}. "
            f"A rejection stands until it is taken back, or the fact is given as {argument('add')}."
        )
    return replace(_with_states(source, states), ledger=replace(source.ledger, edits=table_of(Edit, kept)))


def with_names_for(data: Dataset, edits: Sequence[Edit]) -> Dataset:
    """With the entities and the relations that only the edits' true facts have."""
    true = spelled((edit for edit in edits if edit.applies and edit.state == "true"), data)
    entities = sorted({key for fact in true for key in fact[::2] if key not in data.entities.ids})
    relations = sorted({fact[1] for fact in true}.difference(data.relations.keys))
    if not entities and not relations:
        return data
    return replace(data, entities=data.entities.extended(entities), relations=data.relations.extended(relations))


def unedited(data: Dataset) -> Dataset:
    """A run's data with its edited facts as its source last had them."""
    edits = [edit for edit in rows_of(Edit, data.ledger.edits) if edit.applies]
    states: dict[Fact, State] = {
        fact: edit.source or "absent" for fact, edit in zip(spelled(edits, data), edits, strict=True)
    }
    return _with_states(data, {fact: state for fact, state in states.items() if fact[0] != fact[2] or state != "true"})


def spelled(facts: Iterable[tuple], data: Dataset) -> list[Fact]:
    """Rows that begin with a `Fact`, by the keys that the data has kept of those that it has merged."""
    entities = data.entities.kept_keys
    relations = data.relations.kept_keys
    found = []
    for head, relation, tail, *_ in facts:
        ends = [entities[key][0] if key in entities else key for key in (head, tail)]
        kept, is_inverse = relations.get(relation, (relation, False))
        found.append((ends[1], kept, ends[0]) if is_inverse else (ends[0], kept, ends[1]))
    return found


def _states(facts: Sequence[Fact], data: Dataset) -> list[State]:
    triples = ids_by_key(facts, data.entities, data.relations)
    return np.select(
        [is_among(triples, data.facts), is_among(triples, data.refuted)], ["true", "false"], "absent"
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
