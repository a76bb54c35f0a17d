"""A constraint as a plain sentence."""

from kgpath.graph.constraints.checks import Checked
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.entity_types import RDF_TYPE
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spelling import local_names


def sentence(constraint: Constraint, graph: KnowledgeGraph) -> str:
    """With the graph's display names, as in "bornIn: each head has at most one tail."."""

    def either(types: tuple[str, ...]) -> str:
        return " or ".join(type_name(key, graph) for key in types)

    def end(role: str, types: tuple[str, ...]) -> str:
        return f"{role} of type {either(types)}" if types else role

    head = end("head", constraint.heads)
    tail = end("tail", constraint.tails)
    other = _relation_name(constraint.other, graph)
    most = "one" if constraint.most == 1 else f"{constraint.most:,}"
    plural = "" if constraint.most == 1 else "s"
    scope = f" from a {head}" * bool(constraint.heads) + f" to a {tail}" * bool(constraint.tails)
    clauses = {
        "one_tail": f"each {head} has at most {most} {end('tail' + plural, constraint.tails)}",
        "one_head": f"each {tail} has at most {most} {end('head' + plural, constraint.heads)}",
        "head_type": f"the head of each fact{scope} is of type {either(constraint.types)}",
        "tail_type": f"the tail of each fact{scope} is of type {either(constraint.types)}",
        "symmetric": f"each fact{scope} is also stored the other way round",
        "inverse_of": f"each fact{scope} is also stored the other way round as {other}, and the reverse",
        "acyclic": "no chain of facts leads back to where it began",
        "asymmetric": f"no fact{scope} is also stored the other way round",
        "irreflexive": f"no fact{scope} joins an entity to itself",
        "disjoint_with": f"no fact{scope} is also one of {other}",
        "ends_before_start": "no fact ends before it starts",
    }
    return f"{_relation_name(constraint.relation, graph)}: {clauses[constraint.kind]}."


def tally(checked: Checked) -> str:
    """How many facts break it, as a sentence."""
    broken = len(checked.violations)
    if not checked.support:
        return "It applies to no fact."
    if not broken:
        return f"All {checked.support:,} facts obey." if checked.support > 1 else "Its one fact obeys."
    return f"{broken:,} of {checked.support:,} facts {'breaks' if broken == 1 else 'break'} it."


def type_name(key: str, graph: KnowledgeGraph) -> str:
    """A type's display name. A class without a label loses its namespace."""
    entities = graph.entities
    if RDF_TYPE not in graph.relations.ids or key not in entities.ids:
        return key
    label = entities.labels[entities.ids[key]] if entities.labels else ""
    return label or next(iter(local_names(key)), key)


def _relation_name(key: str, graph: KnowledgeGraph) -> str:
    relations = graph.relations
    return relations[relations.ids[key]] if key in relations.ids else key
