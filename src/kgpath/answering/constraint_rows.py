"""What a graph obeys, and what it was declared to, as the rows of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kgpath.answering.fact_dates import named_facts
from kgpath.graph.constraints.checks import Checked, applies, backward_facts, check
from kgpath.graph.constraints.constraint import KINDS, MIRRORING, Constraint
from kgpath.graph.constraints.mining import mined
from kgpath.graph.constraints.spells import through_time
from kgpath.graph.constraints.wording import sentence, type_name
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph

CONSTRAINT_COLUMNS = [
    *("relation", "kind", "holds", "support", "violations"),
    *("other", "types", "head_types", "tail_types", "most", "declared", "sentence"),
]


def minable_graph(data: Dataset) -> KnowledgeGraph:
    """All of the user's facts where kgpath made the split, and else none that the data holds out for testing.

    Of dated data, it has the facts that have ended too.
    """
    if data.timeline is not None:
        return through_time(data.evidence(None, "predict"), data.evidence_timeline)
    return data.graph if data.protocol == "drawn" else data.shared_evidence("test")


def found_constraints(data: Dataset, relations: Sequence[int] | None) -> list[Checked]:
    """The declared ones, and then the mined ones that are not declared, of some relations or of all.

    Before them come any facts that end before they start.

    Of either sort, those that facts break come first, the surest first, and those that only lack a mirror after them.
    The others come by relation, the largest first.
    """
    graph = minable_graph(data)
    ids = graph.relations.ids
    declared = [constraint for constraint in data.constraints if applies(graph, constraint)]
    gists = set(map(_gist, declared))
    found = [check(graph, constraint) for constraint in declared]
    found += [checked for checked in mined(graph, relations) if _gist(checked.constraint) not in gists]
    if relations is not None:
        asked = {graph.relations.keys[relation] for relation in relations}
        found = [checked for checked in found if asked & set(checked.constraint.relations)]

    def rank(checked: Checked) -> tuple:
        constraint = checked.constraint
        urgency = (constraint.kind in MIRRORING, -checked.holds) if len(checked.violations) else (2, 0)
        size = graph.type_counts.edges[2 * ids[constraint.relation]]
        return _gist(constraint) not in gists, urgency, -size, constraint.relation, KINDS.index(constraint.kind)

    backward = backward_facts(graph, range(len(graph.relations)) if relations is None else relations)
    return backward + sorted(sorted(found, key=lambda checked: checked.constraint), key=rank)


def _gist(constraint: Constraint) -> Constraint:
    """Two constraints that differ only in what they make of unknown types are one to a reader."""
    return replace(constraint, allows_untyped=False, broader=())


def constraint_row(data: Dataset, checked: Checked, asked: Sequence[int] | None) -> dict[str, Any]:
    """A row of `CONSTRAINT_COLUMNS`. Of two relations that it binds alike, one that was `asked` for comes first."""
    graph = minable_graph(data)
    relations = graph.relations
    constraint = checked.constraint
    is_declared = constraint in data.constraints
    is_mutual = constraint.other and not (constraint.heads or constraint.tails)
    if is_mutual and asked is not None and relations.ids[constraint.relation] not in asked:
        constraint = replace(constraint, relation=constraint.other, other=constraint.relation)
    violations = named_facts(data, checked.violations)
    # The facts of one conflict stand together, and the split that the ids follow decides nothing.
    ends = ("tail_id", "head_id") if constraint.kind == "one_head" else ("head_id", "tail_id")
    is_of_pairs = constraint.kind in ("asymmetric", "disjoint_with")
    violations.sort(key=lambda fact: sorted(fact[end] for end in ends) if is_of_pairs else [fact[end] for end in ends])
    return {
        "relation": relations[relations.ids[constraint.relation]],
        "kind": constraint.kind,
        "holds": checked.holds,
        "support": checked.support,
        "violations": violations,
        "other": relations[relations.ids[constraint.other]] if constraint.other else None,
        "types": [type_name(key, graph) for key in constraint.types],
        "head_types": [type_name(key, graph) for key in constraint.heads],
        "tail_types": [type_name(key, graph) for key in constraint.tails],
        "most": constraint.most if constraint.kind in ("one_tail", "one_head") else None,
        "declared": is_declared,
        "sentence": sentence(constraint, graph),
    }
