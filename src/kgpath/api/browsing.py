"""What a server asks of a run, beyond its commands. It is not part of the public API."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from kgpath.answering import flows
from kgpath.answering.auditing import audited
from kgpath.answering.fact_dates import named_facts
from kgpath.answering.name_search import NameSearch
from kgpath.answering.presentation.plain_text import best_walks, breaches_text, remedy_text, verdict_text
from kgpath.answering.presentation.why import record_text, share_text, weighty, why_text
from kgpath.api.presenting import probability_meaning
from kgpath.api.run import Run, current_run
from kgpath.api.side_by_side import entity_facts, fact_rows, relation_facts
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.io.export import records
from kgpath.storage.pair_decisions import Of, Pair
from kgpath.storage.reviews import decided_pairs
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.watching import drafts_through


def _mass_along(walk: Mapping[str, Any], mass: dict[tuple[int, str, str, str], float]) -> list[float]:
    """For each of a walk's steps, from the `mass` by (step, relation, source, target)."""
    masses = []
    for step, (source, target) in enumerate(pairwise(walk["entities"]), 1):
        _, relation, stored_tail = walk["edges"][step - 1]
        if stored_tail != target:
            relation += "^-1"
        masses.append(mass.get((step, relation, source, target), 0.0))
    return masses


def _with_words(explained: Mapping[str, Any], reason: Mapping[str, Any]) -> dict[str, Any]:
    return {**reason, "share": share_text(reason, explained), "record": record_text(reason)}


def with_findings(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows of `Run.audit`, each with its `finding` and its `remarks`."""
    return [row | _in_words(row) for row in rows]


def _in_words(row: Mapping[str, Any]) -> dict[str, Any]:
    """What the terminal says of an audited fact: its verdict with its fault, and any lines but that of a repair."""
    remedy = "" if row["instead"] else remedy_text(row)
    return {"finding": verdict_text(row), "remarks": list(filter(None, [*breaches_text(row), remedy]))}


def browsers(run: Run) -> Callable[[], "Browser"]:
    """A function that gives the browser of the run's graph, which is a new one once its source files change."""
    browser_of = lru_cache(maxsize=1)(partial(Browser, run))
    return lambda: browser_of(current_run(run))


class Browser:
    """Each method gives the JSON of one request.

    Attributes:
        version: No other browser has the same.
    """

    def __init__(self, run: Run, stored: StoredRun) -> None:
        self.version = uuid.uuid4().hex
        self.run = run
        self.data = stored.data
        self._stored = stored
        self._entities = stored.data.entities
        self._search = NameSearch(self._entities)

    def summary(self) -> dict[str, Any]:
        """The graph's name and size, its relations' ids by their names, and what a probability means."""
        data = self.data
        attributes = data.entities.attributes
        return {
            "entities": len(data.entities),
            "facts": self._graph.num_edges // 2,
            "text": attributes.texts is not None,
            "numbers": bool(attributes.numbers),
            "dated": data.timeline is not None,
            "forecasts": self.run.forecasts,
            "data": data.name,
            "relations": {data.relations[at]: data.relations.keys[at] for at in self._stored.answerable},
            "meaning": probability_meaning(self.run),
        }

    def entities(self, text: str, top: int, skip: int) -> dict[str, Any]:
        """The `count` of those whose name or id holds the text, and the best `top` of them after the first `skip`."""
        found = self._search.find(text)
        return {"count": len(found), "entities": [self._about(at) for at in found[skip : skip + top]]}

    def entity(self, name: str, top: int, skip: int) -> dict[str, Any]:
        """With its attributes, and `top` of its stored facts after the first `skip`; and of those that `ended`."""
        at = self._entities.find(name)
        graph = self._graph
        facts = fact_rows(graph, graph.edges_of(at, slice(skip, skip + top)), self.data.evidence_timeline)
        history = self.data.ended.triples
        ended = named_facts(self.data, history[(history[:, ::2] == at).any(1)][:top])
        return self._described([at])[0] | {"degree": int(graph.degree[at]), "facts": facts, "ended": ended}

    def forecast(self, at: str | None, **arguments: Any) -> list[dict[str, Any]]:
        """The rows of `Run.forecast`, where the run's own weights give them. A visitor starts no training."""
        first = self.run.forecasts_from
        if first is None or self.data.timeline is None:
            raise InputError("This run cannot forecast. Serve one that was trained on dated facts, with --forecast.")
        calendar = self.data.timeline.calendar
        if at is not None and calendar.tick(at) < calendar.tick(first):
            raise InputError(
                f"The run has learned from the facts before {first}, so it forecasts only from then on. "
                f"Give a later {argument('at')}, or use `kgpath forecast`, which learns anew."
            )
        return records(self.run.forecast(at=at, **arguments))

    def constraints(self, **arguments: Any) -> list[dict[str, Any]]:
        """The rows of `Run.constraints`, whose violations have their `relation_id` too."""
        relations = self.data.relations
        rows = records(self.run.constraints(**arguments))
        for row in rows:
            ids = [relations.keys[relations.ids[fact["relation"]]] for fact in row["violations"]]
            row["violations"] = [fact | {"relation_id": key} for fact, key in zip(row["violations"], ids, strict=True)]
        return rows

    def duplicates(self, of: Of, top: int, reviews: Path) -> list[dict[str, Any]]:
        """The undecided rows of `Run.duplicates`, each with `of` and with its two `sides`, as `entity` gives them."""
        accepted = {pair.pair.identity for pair in decided_pairs(reviews, self.data) if pair.verdict == "accepted"}

        def shown(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
            rows = [row for row in listed if Pair(row["first_id"], row["second_id"], of).identity not in accepted][:top]
            sides = self._entity_sides(rows) if of == "entities" else list(map(self._relation_sides, rows))
            return [{"inverse": False, **row, "of": of, "sides": both} for row, both in zip(rows, sides, strict=True)]

        with drafts_through(shown):
            return shown(records(self.run.duplicates(of=of, top=top + len(accepted), reviews=reviews)))

    def fact(self, head: str, relation: str, tail: str, top: int) -> dict[str, Any]:
        """Its explanation, and its `top` walks with the mass that the flow network sends along each step."""
        head, relation, tail = self.ids(head, relation, tail)
        explained = self.run.explain(head, tail, relation=relation).to_dict()
        mass = None
        if flows.serves(self._stored, self._stored.relation(relation)) and not explained["known"]:
            edges = self.run.flow(head, relation=relation)
            mass = edges.groupby(["step", "relation", "source", "target"])["mass"].sum().to_dict()
        worded = partial(_with_words, explained)
        supporting = weighty([walk for walk in best_walks(explained) if walk["weight"] > 0])
        walks = [
            {**worded(walk), "attention": None if mass is None else _mass_along(walk, mass)}
            for walk in supporting[:top]
        ]
        verdict = self._verdict(head, relation, tail) if explained["known"] else {}
        ids = dict(zip(("head_id", "relation_id", "tail_id"), (head, relation, tail), strict=True))
        reasons = {
            "sentence": why_text(explained),
            "paths": [],
            "walks": walks,
            "rules": list(map(worded, weighty(explained["rules"])[:top])),
            "attributes": list(map(worded, explained["attributes"])),
        }
        return explained | ids | reasons | verdict

    def ids(self, head: str, relation: str, tail: str) -> tuple[str, str, str]:
        """The ids in the data of a fact that is given by any of its names."""
        entities = self._entities
        relations = self.data.relations
        name, head, tail = relations.oriented(relation, head, tail)
        return (
            entities.keys[entities.find(head)],
            relations.keys[relations.find(str(name))],
            entities.keys[entities.find(tail)],
        )

    def pair(self, first: str, second: str, of: Of, inverse: bool) -> Pair:
        """By its keys, from any of their names. A key that was merged away stays, so that the merge can be undone."""
        names = self._entities if of == "entities" else self.data.relations
        if inverse and of == "entities":
            raise InputError("Only relations can be each other's inverse. Leave out `inverse`, or give `of`.")
        keys = []
        for name in (first, second):
            if name in names.aliases and name in names.merged.keys:
                keys.append(name)
            else:
                directed = names.find_directed(name)
                keys.append(names.keys[directed >> 1])
                inverse ^= bool(directed & 1)
        if keys[0] == keys[1]:
            raise InputError(f"Both are {quoted(keys[:1])}. Give two different {of}.")
        return Pair(keys[0], keys[1], of, inverse)

    def _verdict(self, head: str, relation: str, tail: str) -> dict[str, Any]:
        """What `audit` makes of a stored fact, if this run can audit."""
        fact = [self._entities.find(head), self._stored.relation(relation), self._entities.find(tail)]
        with suppress(InputError):
            row = audited(self._stored, fact)
            return {"verdict": row["verdict"], "instead": row["instead"]} | _in_words(row)
        return {}

    @property
    def _graph(self) -> KnowledgeGraph:
        """A data set's own test facts are not among its stored facts."""
        data = self.data
        return data.graph if data.protocol == "drawn" else data.shared_evidence("test")

    def _entity_sides(self, rows: Sequence[dict[str, Any]]) -> list[list[dict[str, Any]]]:
        pairs = [(self._entities.ids[row["first_id"]], self._entities.ids[row["second_id"]]) for row in rows]
        ids = [at for pair in pairs for at in pair]
        described = dict(zip(ids, self._described(ids), strict=True))
        facts_of = partial(entity_facts, self._graph, self.data.evidence_timeline)
        return [[described[at] | facts_of(at, other) for at, other in (pair, pair[::-1])] for pair in pairs]

    def _relation_sides(self, row: dict[str, Any]) -> list[dict[str, Any]]:
        relations = self.data.relations
        first = 2 * relations.ids[row["first_id"]]
        second = 2 * relations.ids[row["second_id"]] + bool(row["inverse"])
        facts_of = partial(relation_facts, self._graph, self.data.evidence_timeline)
        return [
            {"id": row["first_id"], "name": row["first"], **facts_of(first, second)},
            {"id": row["second_id"], "name": row["second"], **facts_of(second, first)},
        ]

    def _described(self, ids: Sequence[int]) -> list[dict[str, Any]]:
        """Each entity's names and attributes."""
        attributes = self._entities.attributes.take(np.array(ids, np.int64))
        described: list[dict[str, Any]] = [
            {
                **self._about(entity),
                "text": attributes.texts[at] if attributes.texts else "",
                "numbers": {
                    key: float(column[at]) for key, column in attributes.numbers.items() if not np.isnan(column[at])
                },
                "strings": [],
            }
            for at, entity in enumerate(ids)
        ]
        for row in attributes.strings.to_pylist():
            described[row["entity"]]["strings"].append([row["attribute"], row["value"]])
        return described

    def _about(self, at: int) -> dict[str, str]:
        entities = self._entities
        return {"id": entities.keys[at], "name": entities[at], "type": entities.types[at] if entities.types else ""}
