"""The rows of an audit: which facts are judged, in what order they come, and their verdicts."""

import heapq
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kgpath.answering.answers import Ranker, RatedAnswer
from kgpath.answering.auditing.breaches import Broken, broken_constraints, violations_of
from kgpath.answering.auditing.conflicts import LOG_PRIOR_ODDS, MOST_NEIGHBOURS, SUSPECT
from kgpath.answering.auditing.drafts import Drafts
from kgpath.answering.auditing.findings import Finding, findings_of
from kgpath.answering.auditing.judges import Judge, groups_of, judges_without, relation_sizes
from kgpath.answering.auditing.repairs import repairs_of
from kgpath.answering.auditing.rewrites import Rewrites
from kgpath.answering.auditing.screening import Screen
from kgpath.numerics.arrays import Floats, Ints, Mask, among, distinct, highest, no_rows
from kgpath.parallel.pool import Pool
from kgpath.parallel.threads import ThreadPool
from kgpath.probability.logistic import expit, logit
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

_CONTRADICTED = np.log(2) - LOG_PRIOR_ODDS
"""The doubt of a fact that is twice as likely wrong as right. Even odds contradict twice the true facts of wn18rr."""

_SURE_REPAIR = 0.9
"""The probability of a repair that contradicts an unlikely fact by itself. A round number."""

_SUPPORTED = logit(0.05)
"""The log-odds that a supported fact has at least."""

_JUDGED_IN_FULL = 10_000
"""Of more facts than this, `screening` picks those that the whole stack looks at."""

_JUDGED_FOR_EACH_LISTED = 2
"""How many it picks. On seed 0 of fb15k-237-qa and of wn18rr, 3 finds only a few more of the planted faults."""

_FEWEST_SUSPECTS = 1000
"""The same for a short list. A round number."""


class Audit(NamedTuple):
    """The rows of `Run.audit`, and the number of facts that were not judged in full."""

    rows: list[dict[str, Any]]
    screened_out: int


def doubtful_facts(
    run: StoredRun, relations: Sequence[int], top: int, pool: Pool[StoredRun], allowed: Mask | None = None
) -> Audit:
    """The `top` facts in most doubt, among those whose tail is `allowed`. Any that break a declared constraint lead."""
    are_wanted = partial(_are_wanted, relations, allowed)
    constraints = broken_constraints(run, relations)
    drafts = Drafts(run, constraints, top, pool, are_wanted, partial(_rows, run, pool=pool))
    facts = _stored_facts(run, relations, drafts)
    is_wanted = are_wanted(facts)
    if not is_wanted.any():
        return Audit([], 0)
    wanted_count = int(is_wanted.sum())
    is_large = len(facts) > max(_JUDGED_IN_FULL, _JUDGED_FOR_EACH_LISTED * top)
    if is_large:
        is_kept = _may_be_listed(run, facts, is_wanted, constraints, top)
        facts = facts[is_kept]
        is_wanted = is_wanted[is_kept]
    rewrites = Rewrites.of(run, facts)
    is_judged = np.ones(len(facts), bool)
    if is_large and "flow" in run.reasoner(relations[0])[0].members:
        screen = Screen(run, facts, rewrites, pool, drafts.suspect)
        is_judged = _suspects(screen, facts, is_wanted, constraints, top)
    judged = np.flatnonzero(is_judged)
    findings = findings_of(run, facts[judged], rewrites.of_rows(judged), constraints, pool, drafts.suspect)
    wanted = [findings[row] for row in np.flatnonzero(is_wanted[judged])]
    listed = heapq.nlargest(top, wanted, key=lambda finding: finding.priority)
    return Audit(_rows(run, listed, pool), wanted_count - len(wanted))


def audited(run: StoredRun, fact: Sequence[int]) -> dict[str, Any]:
    """The row of one stored (head, relation, tail)."""
    return audited_each(run, [fact])[0]


def audited_each(run: StoredRun, facts: Sequence[Sequence[int]]) -> list[dict[str, Any]]:
    """The rows of some facts, in their order. One that is in doubt is weighed against the facts beside it."""
    pool = ThreadPool(run)

    def judged(some: Ints) -> dict[tuple[int, ...], Finding]:
        constraints = broken_constraints(run, np.unique(some[:, 1]).tolist())
        return {finding.fact: finding for finding in findings_of(run, some, Rewrites.of(run, some), constraints, pool)}

    asked = distinct(np.array(facts, np.int64))
    findings = judged(asked)
    suspects = [finding.fact for finding in findings.values() if finding.doubt > SUSPECT or finding.breaches]
    if suspects:
        findings = judged(distinct(np.concatenate([asked, _facts_beside(run, np.array(suspects))])))
    return _rows(run, [findings[tuple(fact)] for fact in facts], pool)


def _are_wanted(relations: Sequence[int], allowed: Mask | None, facts: Ints) -> Mask:
    """Which facts `[N, 3]` are of the relations, and have an `allowed` tail."""
    is_wanted = np.isin(facts[:, 1], relations)
    return is_wanted if allowed is None else is_wanted & allowed[facts[:, 2]]


def _stored_facts(run: StoredRun, relations: Sequence[int], drafts: Drafts) -> Ints:
    """All that the relations have, `[N, 3]`. Making a relation's judge takes a while."""
    facts = []
    with progress("relations", len(relations)) as bar:
        for relation in relations:
            ranker = Judge.of(run, relation).ranker
            facts.append(np.insert(ranker.graph.pairs(ranker.edge_type), 1, relation, axis=1))
            bar.update()
            drafts.meet(relation, facts[-1])
    return np.concatenate(facts)


def _facts_beside(run: StoredRun, facts: Ints) -> Ints:
    """Those at the ends of some facts `[N, 3]` that may conflict with them and that the run can judge, `[M, 3]`."""
    _, graph = run.reasoner(int(facts[0, 1]))
    ends = [end for end in np.unique(facts[:, ::2]).tolist() if graph.degree[end] <= MOST_NEIGHBOURS]
    edges = np.concatenate([no_rows(3), *map(graph.edges_of, ends)])
    beside = np.where(edges[:, [1]] & 1, edges[:, ::-1], edges) >> [0, 1, 0]
    return beside[np.isin(beside[:, 1], run.answerable)]


def _may_be_listed(run: StoredRun, facts: Ints, is_wanted: Mask, constraints: Sequence[Broken], top: int) -> Mask:
    """A relation's only fact is in no doubt, and a graph from text has thousands. A list needs at most `top`."""
    is_lone = relation_sizes(run, facts) == 1
    is_kept = ~is_lone | among(facts, violations_of(constraints))
    is_kept[np.flatnonzero(is_lone & is_wanted)[:top]] = True
    return is_kept


def _suspects(screen: Screen, facts: Ints, is_wanted: Mask, constraints: Sequence[Broken], top: int) -> Mask:
    """Which facts `[N, 3]` to judge in full. Those that are not wanted may be to blame for the doubt of others."""
    by_constraints = _doubts_by_constraints(facts, constraints)
    is_suspect = by_constraints == np.inf
    count = max(_FEWEST_SUSPECTS, _JUDGED_FOR_EACH_LISTED * top)
    for is_candidate in [is_wanted] if is_wanted.all() else [is_wanted, np.ones(len(facts), bool)]:
        screen.search(is_candidate, top)
        rows = np.flatnonzero(is_candidate & (by_constraints < np.inf))
        is_suspect[rows[highest(np.logaddexp(screen.doubts, by_constraints)[rows], count)]] = True
    return is_suspect


def _doubts_by_constraints(facts: Ints, constraints: Sequence[Broken]) -> Floats:
    """What each fact `[N, 3]` gets if it is to blame for those that it breaks, `[N]`. A declared one's is infinite."""
    by_fact: dict[tuple[int, ...], float] = {}
    for broken in sorted(constraints, key=lambda broken: (broken.is_declared, broken.doubt)):
        doubt = np.inf if broken.is_declared else broken.doubt
        by_fact |= dict.fromkeys(map(tuple, broken.checked.violations.tolist()), doubt)
    doubts = np.full(len(facts), -np.inf)
    is_breaking = among(facts, violations_of(constraints))
    doubts[is_breaking] = [by_fact[tuple(fact)] for fact in facts[is_breaking].tolist()]
    return doubts


def _rows(run: StoredRun, findings: list[Finding], pool: Pool[StoredRun]) -> list[dict[str, Any]]:
    groups = groups_of(run, np.array([finding.fact for finding in findings]))
    jobs = [partial(_rows_of_group, [findings[position] for position in group]) for group in groups]
    rows: dict[int, dict[str, Any]] = {}
    with progress("explaining", len(findings)) as bar:
        for group, of_group in zip(groups, pool.in_order(jobs), strict=True):
            rows |= zip(group.tolist(), of_group, strict=True)
            bar.update(len(group))
    return [rows[position] for position in range(len(findings))]


def _rows_of_group(findings: list[Finding], run: StoredRun) -> list[dict[str, Any]]:
    judge_without = judges_without(run, np.array([finding.fact for finding in findings]))
    entities = run.data.entities
    rows = []
    for finding in findings:
        head, relation, tail = finding.fact
        ranker = Ranker.of(run, relation)
        ((_, answer),) = ranker.judge(np.array([[head, tail]]))
        is_supported = _is_supported(ranker, answer, finding)
        instead = [] if is_supported else repairs_of(run, finding, answer, judge_without)
        row = {
            "head": entities[head],
            "relation": run.data.relations[relation],
            "tail": entities[tail],
            "probability": float(expit(answer.log_odds)),
            "verdict": "supported" if is_supported else _verdict(answer, finding, instead),
            "fault": finding.fault,
            "breaks": list(dict.fromkeys(breach.kind for breach in finding.breaches)),
            "instead": instead,
            "score": float(answer.log_odds),
            "doubt": finding.doubt,
            "head_id": entities.keys[head],
            "tail_id": entities.keys[tail],
        }
        rows.append(row)
    return rows


def _is_supported(ranker: Ranker, answer: RatedAnswer, finding: Finding) -> bool:
    if finding.declared or finding.doubt >= _CONTRADICTED or answer.log_odds < _SUPPORTED:
        return False
    return bool(ranker.reached(answer.rated.scored.parts_of(np.array([answer.entity])))[0])


def _verdict(answer: RatedAnswer, finding: Finding, instead: list[dict[str, Any]]) -> str:
    """Of a fact that is not supported."""
    if finding.declared:
        return "contradicted"
    has_sure_repair = bool(instead) and instead[0]["probability"] >= _SURE_REPAIR
    # A fact that is unlikely only beside a culprit has been relieved of its doubt.
    is_unlikely = answer.log_odds < _SUPPORTED and finding.doubt > 0
    is_doubted = finding.doubt >= _CONTRADICTED or (has_sure_repair and is_unlikely)
    have_other_facts = (answer.rated.distribution.graph.degree[list(finding.fact[::2])] > 1).all()
    return "contradicted" if is_doubted and have_other_facts else "unsupported"
