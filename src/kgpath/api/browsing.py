"""What the review page asks of a run, beyond its commands. It is not part of the public API."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from kgpath.answering import flows
from kgpath.answering.auditing import audited
from kgpath.answering.presentation.plain_text import best_walks
from kgpath.api.presenting import probability_meaning
from kgpath.api.run import Run, current_run
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import without_accents
from kgpath.io.left_out import ROLES
from kgpath.storage.reviews import Decision
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError

_AS_TYPED = str.maketrans("łøđı\N{RIGHT SINGLE QUOTATION MARK}", "lodi'")


def _plain(text: str) -> str:
    """As someone types it in a hurry: in lower case, and without accents."""
    return without_accents(text.casefold()).translate(_AS_TYPED)


def _mass_along(walk: Mapping[str, Any], mass: dict[tuple[int, str, str, str], float]) -> list[float]:
    """For each of a walk's steps, from the `mass` by (step, relation, source, target)."""
    masses = []
    for step, (source, target) in enumerate(pairwise(walk["entities"]), 1):
        _, relation, stored_tail = walk["edges"][step - 1]
        if stored_tail != target:
            relation += "^-1"
        masses.append(mass.get((step, relation, source, target), 0.0))
    return masses


def browsers(run: Run) -> Callable[[], "Browser"]:
    """A function that gives the browser of the run's graph, which is a new one once its source files change."""
    browser_of = lru_cache(maxsize=1)(partial(Browser, run))
    return lambda: browser_of(current_run(run))


class Browser:
    """Each method gives the JSON of one of the page's requests."""

    def __init__(self, run: Run, stored: StoredRun) -> None:
        self.run = run
        self.data = stored.data
        self._stored = stored
        self._entities = stored.data.entities

    def summary(self) -> dict[str, Any]:
        """The graph's name and size, its relations' ids by their names, and what a probability means."""
        data = self.data
        attributes = data.entities.attributes
        return {
            "entities": len(data.entities),
            "facts": self._graph.num_edges // 2,
            "text": attributes.texts is not None,
            "numbers": bool(attributes.numbers),
            "data": data.name,
            "relations": {data.relations[at]: data.relations.keys[at] for at in self._stored.answerable},
            "meaning": probability_meaning(self.run),
        }

    def search(self, text: str, top: int) -> list[dict[str, str]]:
        """The entities whose name or id holds the text: first those that begin with it, and then the shortest."""
        text = _plain(text.strip())
        found = ((not name.startswith(text), len(name), at) for at, name in enumerate(self._searched) if text in name)
        return [self._about(at) for *_, at in heapq.nsmallest(top, found)]

    def entity(self, name: str, top: int, skip: int) -> dict[str, Any]:
        """With its attributes, and `top` of its stored facts after the first `skip`."""
        at = self._entities.find(name)
        graph = self._graph
        attributes = self._entities.attributes
        facts = [graph.fact_names(*edge) for edge in graph.edges_of(at, slice(skip, skip + top)).tolist()]
        numbers = {key: float(values[at]) for key, values in attributes.numbers.items() if not np.isnan(values[at])}
        return self._about(at) | {
            "text": attributes.texts[at] if attributes.texts else "",
            "numbers": numbers,
            "degree": int(graph.degree[at]),
            "facts": [dict(zip(ROLES, fact, strict=True)) for fact in facts],
        }

    def fact(self, head: str, relation: str, tail: str, top: int) -> dict[str, Any]:
        """Its explanation, and its `top` walks with the mass that the flow network sends along each step."""
        explained = self.run.explain(head, tail, relation=relation).to_dict()
        mass = None
        if flows.serves(self._stored, self._stored.relation(relation)) and not explained["known"]:
            edges = self.run.flow(head, relation=relation)
            mass = edges.groupby(["step", "relation", "source", "target"])["mass"].sum().to_dict()
        walks = [
            {**walk, "attention": None if mass is None else _mass_along(walk, mass)}
            for walk in best_walks(explained)[:top]
            if walk["weight"] > 0
        ]
        verdict = self._verdict(head, relation, tail) if explained["known"] else {}
        ids = dict(zip(("head_id", "relation_id", "tail_id"), self.ids(head, relation, tail), strict=True))
        return explained | ids | {"paths": [], "walks": walks, "rules": explained["rules"][:top]} | verdict

    def ids(self, head: str, relation: str, tail: str) -> tuple[str, str, str]:
        """The ids in the data of a fact that is given by any of its names."""
        entities = self._entities
        relations = self.data.relations
        return (
            entities.keys[entities.find(head)],
            relations.keys[relations.find(relation)],
            entities.keys[entities.find(tail)],
        )

    def named(self, decisions: Sequence[Decision]) -> list[dict[str, Any]]:
        """With display names, where this run has the fact's names at all."""
        names_by_role = {"head": self._entities, "relation": self.data.relations, "tail": self._entities}
        rows = []
        for decision in decisions:
            row = {"decision": decision.verdict, "time": decision.time}
            for (role, names), key in zip(names_by_role.items(), decision[:3], strict=True):
                row[role] = names[names.ids[key]] if key in names.ids else key
                row[f"{role}_id"] = key
            rows.append(row)
        return rows

    def _verdict(self, head: str, relation: str, tail: str) -> dict[str, Any]:
        """What `audit` makes of a stored fact, if this run can audit."""
        fact = [self._entities.find(head), self._stored.relation(relation), self._entities.find(tail)]
        with suppress(InputError):
            row = audited(self._stored, fact)
            return {"verdict": row["verdict"], "instead": row["instead"]}
        return {}

    @property
    def _graph(self) -> KnowledgeGraph:
        """A data set's own test facts are not among its stored facts."""
        data = self.data
        return data.graph if data.protocol == "drawn" else data.shared_evidence("test")

    @cached_property
    def _searched(self) -> list[str]:
        pairs = zip(self._entities.shown, self._entities.keys, strict=True)
        return [_plain(name if name == key else f"{name}\n{key}") for name, key in pairs]

    def _about(self, at: int) -> dict[str, str]:
        entities = self._entities
        return {"id": entities.keys[at], "name": entities[at], "type": entities.types[at] if entities.types else ""}
