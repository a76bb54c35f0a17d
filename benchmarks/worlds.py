"""Generated graphs whose every true fact is known, and ways to take facts out of them."""

from itertools import combinations

import numpy as np
import pandas as pd

Fact = tuple[str, str, str]


def table(facts: list[Fact]) -> pd.DataFrame:
    return pd.DataFrame(sorted(set(facts)), columns=["head", "relation", "tail"])


def staff(rng: np.random.Generator, people: int = 3000) -> list[Fact]:
    """Firms with hierarchies. Some rules always hold, `livesIn` mostly follows one, and the rest is loose."""
    firms, roles = max(people // 100, 2), max(people // 12, 8)
    teams = 8 * firms
    facts = [(f"role{role}", "subclassOf", f"role{(role - 1) // 3}") for role in range(1, roles)]
    facts += [(f"team{team}", "teamOf", f"firm{team % firms}") for team in range(teams)]
    facts += [(f"firm{firm}", "basedIn", f"city{firm % 10}") for firm in range(firms)]
    team_of = np.append(np.arange(teams), rng.integers(teams, size=people - teams))
    for number, team in enumerate(team_of.tolist()):
        person, firm, role = f"person{number}", team % firms, int(rng.integers(roles))
        city = firm % 10 if rng.random() < 0.7 else rng.integers(10)
        facts += [(person, "memberOf", f"team{team}"), (person, "worksFor", f"firm{firm}")]
        facts += [(person, "livesIn", f"city{city}"), (person, "hasRole", f"role{role}")]
        # The first of each team leads it, and the leader of a firm's first team reports to no one.
        if number >= firms:
            facts.append((person, "reportsTo", f"person{team if number >= teams else firm}"))
        facts += [(person, "hasSkill", f"skill{(3 * role + skill) % 90}") for skill in range(3) if rng.random() < 0.6]
        facts += [(person, "knows", f"person{other}") for other in rng.choice(np.flatnonzero(team_of == team), 1)]
    return [fact for fact in facts if fact[0] != fact[2]]


def library(rng: np.random.Generator, books: int = 2500) -> list[Fact]:
    """Books in series. Relations have several answers, one has an inverse, and one is symmetric."""
    series, authors = books // 5, books // 4
    writers = [rng.choice(authors, rng.integers(1, 3), replace=False) for _ in range(series)]
    topics = [rng.choice(60, 3, replace=False) for _ in range(series)]
    facts = [(f"author{author}", "speaks", f"language{author % 7}") for author in range(authors)]
    facts += [(f"series{one}", "about", f"topic{topic}") for one in range(series) for topic in topics[one]]
    facts += [(f"author{a}", "coauthor", f"author{b}") for pair in writers for a in pair for b in pair if a != b]
    for number in range(books):
        book, one = f"book{number}", int(rng.integers(series))
        facts += [(book, "inSeries", f"series{one}"), (book, "inLanguage", f"language{writers[one][0] % 7}")]
        facts.append((book, "publishedBy", f"press{one % 20 if rng.random() < 0.8 else rng.integers(20)}"))
        facts += [(book, "hasTopic", f"topic{topic}") for topic in topics[one]]
        facts += [(book, "writtenBy", f"author{author}") for author in writers[one]]
        facts += [(f"author{author}", "wrote", book) for author in writers[one]]
    return facts


def air_routes(rng: np.random.Generator, airports: int = 900) -> list[Fact]:
    """Routes go both ways, between large or near airports. A country and a continent contain each airport."""
    country = rng.integers(airports // 15, size=airports)
    continent = country % 6
    size = rng.pareto(1.5, airports) + 1
    pull = np.outer(size, size) * np.where(country[:, None] == country, 40, 1 + 4 * (continent[:, None] == continent))
    is_route = np.triu(rng.random(pull.shape) < pull**2 / (pull**2 + 150**2), 1)
    facts = [(f"airport{a}", "route", f"airport{b}") for a, b in np.argwhere(is_route | is_route.T)]
    facts += [(f"country{one}", "contains", f"airport{airport}") for airport, one in enumerate(country)]
    return facts + [(f"continent{one}", "contains", f"airport{airport}") for airport, one in enumerate(continent)]


def colleagues(rng: np.random.Generator, people: int = 1200) -> list[Fact]:
    """All in a team work with each other, and a few with someone elsewhere."""
    team_of = rng.integers(people // 7, size=people)
    pairs = [pair for team in np.unique(team_of) for pair in combinations(np.flatnonzero(team_of == team), 2)]
    pairs += [(a, b) for a, b in rng.integers(people, size=(people // 5, 2)) if a != b]
    facts = [(f"person{a}", "worksWith", f"person{b}") for pair in pairs for a, b in (pair, pair[::-1])]
    return facts + [(f"person{person}", "memberOf", f"team{team}") for person, team in enumerate(team_of)]


def without_facts(facts: list[Fact], share: float, rng: np.random.Generator) -> tuple[list[Fact], set[Fact]]:
    """The facts that are kept, and those that are removed, each by itself."""
    facts = sorted(set(facts))
    removed = {fact for fact in facts if rng.random() < share}
    return [fact for fact in facts if fact not in removed], removed


def without_pairs(
    facts: list[Fact], relation: str, share: float, rng: np.random.Generator
) -> tuple[list[Fact], set[Fact]]:
    """The same, if that share of a symmetric relation's pairs are removed both ways."""
    one_way = without_facts([fact for fact in facts if fact[1] == relation and fact[0] < fact[2]], share, rng)[1]
    removed = one_way | {fact[::-1] for fact in one_way}
    return sorted(set(facts) - removed), removed
