"""What an explanation's parts should be, from asking each member of the stack by itself."""

import pytest

from kgpath.api.run import stored_run
from kgpath.graph.queries import NOTHING, Queries


def assert_parts_are_the_members(run, explanation):
    """Each part is a member's score times the stack's weight. The baseline, which is the remainder, is left out."""
    relation = run.data.relations.find(explanation.relation)
    head = run.data.entities.find(explanation.head)
    tail = run.data.entities.find(explanation.tail)
    stack, graph = stored_run(run).reasoner(relation)
    queries = Queries.of(head, 2 * relation, tail if explanation.known else NOTHING)
    blend = stack.blend(2 * relation)
    weights = (blend.for_stored_facts() if explanation.known else blend).scale
    scores = [score for member in stack.members.values() for score in member.score_parts(graph, queries)[:, 0, tail]]
    expected = dict(zip(stack.parts, (weights * scores).tolist(), strict=True))
    assert any(expected.values())
    stated = {part: value for part, value in explanation.parts.items() if part != "baseline"}
    assert stated == pytest.approx(dict.fromkeys(stated, 0.0) | expected, abs=1e-4)
