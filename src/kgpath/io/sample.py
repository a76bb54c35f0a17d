"""The built-in `sample`: invented people, companies and cities, with rules planted behind `worksFor`."""

import random
from collections.abc import Iterator

import numpy as np

from kgpath.graph.names import Names
from kgpath.io.report import Triple
from kgpath.io.source import Source

PLANTED = (
    ("leads",),
    ("memberOf", "teamOf"),
    ("contributesTo", "runBy", "teamOf"),
    ("holdsBadge", "opens", "inBuilding", "ownedBy"),
)
"""The paths that lead from a person to their employer. `livesIn`, `boughtFrom` and `knows` mislead."""

_GIVEN = """Ada Ben Cleo Dev Edda Finn Gita Hugo Ines Jon Kaia Leo Mina
    Noor Otto Pia Quin Rosa Sami Tove Uma Vik Wren Yuki Zoe"""
_FAMILY = """Abara Brook Castell Dunmore Eklund Farrow Greaves Holloway Imber Jarvik Kessel Lindo Marsh
    Novara Orrin Pellew Quarry Rusk Selby Thorne Ulmer Varga Whitlock Yarrow"""
_BRANDS = "Alder Basalt Cinder Delta Ember Fjord Garnet Heron Indigo Juniper"
_TRADES = "Labs Foods Motors Press Freight"
_CITIES = (
    "Ashmere Brightwick Coldharbour Dunvale Eastfold Fernlow Greyport Highmoor Ivybank Larkfield Millhaven Northrop"
)
_COUNTRIES = "Avaria Belmark Corvia"


def sample_source() -> Source:
    """About 5,000 facts. Some are noise, and some that the rules imply are missing."""
    world = _World(random.Random(0))
    facts = [*world.places(), *world.companies(), *world.people()]
    entities = Names("entity", list(world.types), types=list(world.types.values()))
    relations = Names("relation", sorted({relation for _, relation, _ in facts}))
    ids = [(entities.ids[head], relations.ids[relation], entities.ids[tail]) for head, relation, tail in facts]
    return Source(entities, relations, np.array(ids))


class _World:
    """Draws only through `random()`, the one method whose sequence Python promises to keep."""

    def __init__(self, rng: random.Random) -> None:
        self.chance = rng.random
        self.types: dict[str, str] = {}
        self.cities = [self.named("city", city) for city in _CITIES.split()]
        self.firms = [self.named("company", f"{a} {b}") for a in _BRANDS.split() for b in _TRADES.split()]
        self.home = {firm: self.any(self.cities) for firm in self.firms}

    def named(self, kind: str, name: str) -> str:
        self.types[name] = kind
        return name

    def any(self, choices: list[str]) -> str:
        return choices[int(self.chance() * len(choices))]

    def parts(self, firm: str, kind: str, count: int) -> list[str]:
        return [self.named(kind, f"{firm} {kind} {number + 1}") for number in range(count)]

    def places(self) -> Iterator[Triple]:
        for city in self.cities:
            yield city, "inCountry", self.named("country", self.any(_COUNTRIES.split()))

    def companies(self) -> Iterator[Triple]:
        for firm in self.firms:
            yield firm, "basedIn", self.home[firm]
            yield firm, "supplies", self.any([other for other in self.firms if other != firm])
            teams = self.parts(firm, "team", 2)
            [building] = self.parts(firm, "building", 1)
            yield building, "ownedBy", firm
            yield from ((team, "teamOf", firm) for team in teams)
            yield from ((project, "runBy", self.any(teams)) for project in self.parts(firm, "project", 3))
            yield from ((door, "inBuilding", building) for door in self.parts(firm, "door", 2))

    def people(self) -> Iterator[Triple]:
        people = [self.named("person", f"{a} {b}") for a in _GIVEN.split() for b in _FAMILY.split()]
        for number, person in enumerate(people):
            employer = self.any(self.firms)
            if self.chance() < 0.93:
                yield person, "worksFor", employer
            yield from self.clues(person, employer, f"Badge {number + 1}")
            yield person, "livesIn", self.home[employer] if self.chance() < 0.5 else self.any(self.cities)
            yield person, "bornIn", self.any(self.cities)
            for _ in range(2):
                yield person, "boughtFrom", self.any(self.firms)
            friend = self.any(people)
            if friend != person:
                yield person, "knows", friend

    def clues(self, person: str, employer: str, badge: str) -> Iterator[Triple]:
        def firm() -> str:
            return employer if self.chance() < 0.96 else self.any(self.firms)

        if self.chance() < 0.12:
            yield person, "leads", firm()
        if self.chance() < 0.45:
            yield person, "memberOf", self.any(self.parts(firm(), "team", 2))
        if self.chance() < 0.45:
            yield person, "contributesTo", self.any(self.parts(firm(), "project", 3))
        if self.chance() < 0.45:
            yield person, "holdsBadge", self.named("badge", badge)
            yield badge, "opens", self.any(self.parts(firm(), "door", 2))
