"""Graphs of 60 to 150 facts, whose every true fact is known. They share no code with those of pretraining."""

from collections.abc import Callable
from itertools import permutations

import numpy as np
from worlds import Fact

FEWEST_FACTS = 60
MOST_FACTS = 150


def family(rng: np.random.Generator) -> list[Fact]:
    """Three generations. Kinship follows from parents and marriages, and a child is mostly born where they live."""
    facts: list[Fact] = []
    parents_of: dict[str, tuple[str, str]] = {}
    people = 2
    couples = [("person0", "person1")]
    for generation in range(2):
        married = []
        for couple in couples:
            home = f"town{rng.integers(5)}"
            facts += [(person, "livesIn", home) for person in couple]
            facts += [(first, "marriedTo", second) for first, second in permutations(couple)]
            children = [f"person{people + number}" for number in range(rng.integers(1, 4) + (generation == 0))]
            people += len(children)
            facts += [(first, "siblingOf", second) for first, second in permutations(children, 2)]
            for child in children:
                parents_of[child] = couple
                facts.append((child, "bornIn", home if rng.random() < 0.7 else f"town{rng.integers(5)}"))
                if generation == 0 and rng.random() < 0.85:
                    pair = child, f"person{people}"
                    married.append(pair if rng.random() < 0.5 else pair[::-1])
                    people += 1
        couples = married

    siblings = [(head, tail) for head, relation, tail in facts if relation == "siblingOf"]
    for child, (father, mother) in parents_of.items():
        facts += [(father, "fatherOf", child), (mother, "motherOf", child)]
        for parent in (father, mother):
            facts += [(parent, "parentOf", child), (child, "childOf", parent)]
            facts += [(elder, "grandparentOf", child) for elder in parents_of.get(parent, ())]
            facts += [(sibling, "auntOrUncleOf", child) for sibling, other in siblings if other == parent]
    unused = {"parentOf"} if rng.random() < 0.4 else {"fatherOf", "motherOf"}
    unused |= {name for name in ("childOf", "grandparentOf", "auntOrUncleOf", "bornIn") if rng.random() < 0.4}
    return [fact for fact in facts if fact[1] not in unused]


def team(rng: np.random.Generator) -> list[Fact]:
    """A small firm. Members report to their team's lead, and mostly share its office and its projects."""
    teams = int(rng.integers(3, 6))
    facts: list[Fact] = []
    for number in range(teams):
        name = f"team{number}"
        department = f"department{number % 2}"
        office = f"office{rng.integers(3)}"
        projects = [f"project{number}.{project}" for project in range(rng.integers(1, 3))]
        members = [f"person{number}.{member}" for member in range(rng.integers(3, 8))]
        facts += [(name, "partOf", department), (members[0], "leads", name)]
        facts += [(name, "owns", project) for project in projects]
        for person in members:
            facts += [(person, "memberOf", name), (person, "inDepartment", department)]
            facts.append((person, "reportsTo", "director" if person == members[0] else members[0]))
            facts.append((person, "sitsIn", office if rng.random() < 0.8 else f"office{rng.integers(3)}"))
            facts += [(person, "worksOn", project) for project in projects if rng.random() < 0.7]
            facts += [(person, "knows", f"language{language}") for language in range(5) if rng.random() < 0.2]
    unused = {name for name in ("inDepartment", "sitsIn", "worksOn", "knows") if rng.random() < 0.3}
    return [fact for fact in facts if fact[1] not in unused]


def school(rng: np.random.Generator) -> list[Fact]:
    """Pupils take their class's courses and one of their choice, and are taught by whoever teaches those."""
    courses = int(rng.integers(5, 9))
    teacher_of = [f"teacher{rng.integers(5)}" for _ in range(courses)]
    facts = [(teacher, "teaches", f"course{course}") for course, teacher in enumerate(teacher_of)]
    facts += [(f"course{course}", "heldIn", f"room{rng.integers(4)}") for course in range(courses)]
    for number in range(rng.integers(2, 5)):
        required = rng.choice(courses, 2, replace=False).tolist()
        facts += [(f"class{number}", "requires", f"course{course}") for course in required]
        for pupil in (f"pupil{number}.{seat}" for seat in range(rng.integers(3, 7))):
            taken = required + [int(rng.integers(courses))] * (rng.random() < 0.5)
            facts.append((pupil, "inClass", f"class{number}"))
            facts += [(pupil, "takes", f"course{course}") for course in taken]
            facts += [(pupil, "taughtBy", teacher_of[course]) for course in taken]
    return facts


def random(rng: np.random.Generator) -> list[Fact]:
    """Heads, relations and tails are drawn evenly and independently."""
    count = rng.integers(FEWEST_FACTS, MOST_FACTS + 1)
    ends = rng.integers(rng.integers(20, 60), size=(count, 2))
    relations = rng.integers(rng.integers(2, 13), size=count)
    rows = zip(ends.tolist(), relations.tolist(), strict=True)
    return [(f"thing{head}", f"link{relation}", f"thing{tail}") for (head, tail), relation in rows if head != tail]


def small(world: Callable[[np.random.Generator], list[Fact]], rng: np.random.Generator) -> list[Fact]:
    """The distinct facts of the world's first graph that has from `FEWEST_FACTS` to `MOST_FACTS`."""
    while True:
        facts = sorted(set(world(rng)))
        if FEWEST_FACTS <= len(facts) <= MOST_FACTS:
            return facts
