"""Organisations: people in teams, whose managers, offices, projects and skills mostly follow from the team."""

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Ints
from kgpath.pretraining.generated import relations as rel


def organisation(rng: Generator, is_whole: bool = False) -> Ints:
    """Return the facts of one organisation."""
    size = rel.small_size(rng)
    people = np.arange(max(20, size // 2))
    entities = rel.Entities(len(people))

    # The first of a team leads it, and reports to the leader of an earlier team.
    mean_size = rel.log_uniform(rng, 3, min(14, len(people) // 6))
    team_sizes = 2 + rng.poisson(mean_size - 2, len(people))
    team = np.repeat(people, team_sizes)[: len(people)]
    teams = np.arange(team[-1] + 1)
    leader = np.searchsorted(team, teams)
    is_leader = people == leader[team]
    span = rng.integers(2, 6)
    team_above = np.maximum(team - 1, 0) // span
    manager = np.where(is_leader, leader[team_above], leader[team])
    team_id = entities.new(teams)
    member_of = rel.pairs(people, team_id[team])
    reports_to = rel.union(rel.pairs(people, rel.noisy(rng, manager, 0.15)))

    department = entities.new(teams // span)
    offices = rel.log_uniform(rng, 2, 2 + len(teams) // 2)
    office = entities.new(rel.skewed(rng, offices, len(teams)))
    city = entities.new(rel.skewed(rng, 1 + offices, entities.count))
    desk = rel.noisy(rng, office[team])
    usual_role = rel.skewed(rng, 6, len(teams))
    role = np.where(is_leader, 0, 1 + rel.noisy(rng, usual_role[team], 1))
    school = rel.skewed(rng, rel.log_uniform(rng, 2, 20), len(people))  # follows from nothing

    owner = np.repeat(teams, rng.integers(1, 4, len(teams)))
    project = entities.new(np.arange(len(owner)))
    owns = rel.pairs(team_id[owner], project)
    skills = rel.log_uniform(rng, 4, 4 + len(people) // 2)
    skill = entities.new(rel.skewed(rng, skills, 2 * len(project)))
    needs = rel.union(rel.pairs(np.tile(project, 2), skill))
    client = entities.new(rel.skewed(rng, 2 + len(teams), len(project)))
    serves = rel.pairs(project, client)

    exactness = rng.random() if is_whole else 0
    works_on = _mostly(rng, exactness, rel.compose(member_of, owns))
    manages = _mostly(rng, exactness, rel.pairs(leader[owner], project))
    has_skill = _mostly(rng, exactness, rel.compose(works_on, needs))
    has_contact = _mostly(rng, exactness, rel.compose(works_on, serves))
    reviewed_by = _mostly(rng, exactness, rel.compose(reports_to, reports_to))
    depends_on = _mostly(rng, exactness, rel.compose(rel.inverse(owns), rel.sample(rng, owns, 0.4)))
    mentors = rel.sample(rng, rel.sharing(member_of), rng.uniform(0.05, 0.3))
    collaborates = rel.sample(rng, rel.sharing(works_on), rng.uniform(0.1, 1))
    peer_of = rel.sharing(member_of if rng.random() < 0.5 else reports_to)

    usual = [member_of, reports_to, works_on, rel.pairs(people, desk)]
    chosen = rng.choice(len(usual), rng.integers(2, 5), replace=False)
    core = [usual[index] for index in chosen]
    optional = [
        rel.pairs(leader, team_id),
        rel.pairs(team_id, department),
        rel.pairs(team_id, office),
        rel.union(rel.pairs(office, city[office])),
        rel.pairs(people, rel.noisy(rng, department[team], 0.1)),
        rel.pairs(people, rel.noisy(rng, city[desk])),
        rel.pairs(people, entities.new(role)),
        rel.pairs(people, entities.new(school)),
        rel.symmetric(rng, collaborates),
        rel.symmetric(rng, peer_of),
    ]
    optional += [owns, needs, serves, manages, has_skill, has_contact, reviewed_by, depends_on, mentors]
    relations = rel.recorded(rng, core, optional, is_whole)
    return rel.numbered(rng, rel.cut(relations, len(people), size))


def _mostly(rng: Generator, exactness: float, conclusions: Ints) -> Ints:
    """Return what a rule of random confidence leaves of its conclusions, with some tails that it did not give.

    With the chance `exactness`, the rule always holds.
    """
    if exactness and rng.random() < exactness:
        return conclusions
    heads, tails = rel.sample(rng, conclusions, rng.uniform(0.4, 1.2)).T
    return rel.union(rel.pairs(heads, rel.noisy(rng, tails, 0.3)))
