"""Graphs of a random schema: typed entities, base relations of every cardinality, and relations derived by rules."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Ints
from kgpath.pretraining.generated import relations as rel

MAX_RELATIONS = 250

Maker = Callable[["Schema", int], None]


@dataclass(frozen=True)
class Style:
    """The ranges of a family of graphs, and how often each method of `Schema` makes a relation in it."""

    facts: tuple[int, int]
    degree: tuple[int, int]  # the mean number of facts that an entity is in, counting those that end up in none
    duplicates: float  # the greatest share of entities that have two ids
    makers: dict[Maker, float]


def schema(rng: Generator, is_whole: bool = False) -> Ints:
    """Return the facts of a graph in one of the three styles."""
    style = (PLAIN, EXTRACTED, CURATED)[rng.choice(3, p=[0.4, 0.3, 0.3])]
    relations = [rel.either_way(rng, relation) for relation in styled(rng, style, is_whole)]
    return rel.numbered(rng, relations)


def styled(rng: Generator, style: Style, is_whole: bool = False) -> list[Ints]:
    """Return up to `MAX_RELATIONS` relations whose sizes have a long tail."""
    size = rel.log_uniform(rng, *style.facts)
    most = min(MAX_RELATIONS, size // 5)
    count = max(rel.log_uniform(rng, 3, most), rel.log_uniform(rng, 3, most))  # the greater of two, to favour many
    entities = max(20, int(2 * size / rng.uniform(*style.degree)))
    graph = Schema(rng, entities, count)
    if is_whole:
        graph.exactness = np.sqrt(rng.random())
    shares = rel.zipf(count, rng.uniform(0.6, 1.7)) * rng.lognormal(0, 0.5, count)
    shares /= shares.sum()
    makers = list(style.makers)
    weights = rng.dirichlet(list(style.makers.values()))
    while len(graph.relations) < count:
        made = len(graph.relations)
        # A relation takes its share of what is left, so one that came out small leaves more to the others.
        share_left = shares[made:].sum()
        facts_left = max(size - graph.size, size * share_left / 3)
        budget = max(1, int(facts_left * shares[made] / share_left))
        maker = makers[rng.choice(len(makers), p=weights)]
        if maker in DERIVED and made < 2:
            maker = Schema.many_to_many
        maker(graph, budget)
        if len(graph.relations) == made:  # it came out empty
            graph.many_to_one(budget)
    if is_whole:
        return graph.relations[:MAX_RELATIONS]
    return graph.corrupted(style.duplicates * rng.random())[:MAX_RELATIONS]


class Schema:
    """A graph in the making. Each maker adds a relation or a few, of about `budget` facts."""

    def __init__(self, rng: Generator, entities: int, relations: int) -> None:
        self.rng = rng
        types = rel.log_uniform(rng, 1 + relations // 15, min(relations, entities // 8, 40))
        sizes = 3 + rng.multinomial(entities, rel.zipf(types, rng.uniform(0.3, 1.2)))
        self.type = np.repeat(np.arange(types), sizes)
        self.members = np.split(np.arange(sizes.sum()), np.cumsum(sizes)[:-1])
        communities = rel.log_uniform(rng, 2, entities // 8)
        # Entities of any type link within their community, and have latent factors like those of its other members.
        self.community = np.concatenate([np.sort(rel.skewed(rng, communities, size)) for size in sizes])
        self.popularity = rng.random(sizes.sum()).clip(1e-3) ** -rng.uniform(0.2, 1)
        self.factors = rng.normal(size=(communities, rng.integers(2, 8)))[self.community]
        self.factors += rng.uniform(0.2, 1) * rng.normal(size=self.factors.shape)
        self.homophily = rng.uniform(0.3, 1)
        self.entities = rel.Entities(len(self.type))
        self.relations: list[Ints] = []
        self.touching: list[list[Ints]] = [[] for _ in range(types + 1)]  # by the type of the heads; attributes last
        self.size = 0
        self.exactness = 0.0  # how often a derived relation is its rule's whole body, as in a curated graph

    def add(self, relation: Ints) -> None:
        """Keep a relation, unless it is empty."""
        relation = rel.union(relation)
        if len(relation):
            self.relations.append(relation)
            self.size += len(relation)
            self._from(relation[0, 0]).append(relation)
            self._from(relation[0, 1]).append(rel.inverse(relation))

    def corrupted(self, duplicates: float) -> list[Ints]:
        """Return the relations with some wrong facts, and a share `duplicates` of entities split into two."""
        rng = self.rng
        count = self.entities.count
        edges = np.concatenate(self.relations)
        wrong = rng.random(len(edges)) < 0.1 * rng.random() ** 3
        edges[wrong, 1] = rng.choice(edges[:, 1], wrong.sum())
        split = rng.random(count) < duplicates
        edges += count * (split[edges] & (rng.random(edges.shape) < 0.35))
        return np.split(edges, np.cumsum([len(relation) for relation in self.relations])[:-1])

    def many_to_one(self, budget: int) -> None:
        """Add a relation that gives each head one tail."""
        heads = self._heads(budget)
        self.add(rel.pairs(heads, self._tails(heads, self._type())))

    def many_to_many(self, budget: int) -> None:
        """Add a relation that gives each head a few tails."""
        fan_out = rel.log_uniform(self.rng, 1, 5)
        heads = self._repeated(self._heads(budget // fan_out), budget)
        self.add(rel.pairs(heads, self._tails(heads, self._type())))

    def one_to_one(self, budget: int) -> None:
        """Add a relation in which no head and no tail comes twice."""
        heads = self._heads(budget)
        tails = self._heads(budget)
        count = min(len(heads), len(tails))
        self.add(rel.pairs(heads[:count], tails[:count]))  # both are sorted by community, so they roughly match

    def attribute(self, budget: int) -> None:
        """Add a relation to a few new entities, which the head's community often decides."""
        heads = self._heads(budget)
        values = rel.skewed(self.rng, rel.log_uniform(self.rng, 2, 20), len(self.type))
        source = self.community[heads] if self.rng.random() < 0.7 else heads
        tails = self.entities.new(rel.noisy(self.rng, values[source], 0.7))
        self.add(rel.pairs(heads, tails))

    def tastes(self, budget: int) -> None:
        """Link heads to the items, among a few drawn by popularity, that suit their latent factors best."""
        rng = self.rng
        fan_out = rel.log_uniform(rng, 2, 12)
        heads = self._repeated(self._heads(budget // fan_out), budget)
        items = self._heads(rel.log_uniform(rng, 5, 5 + budget // 3))
        choices = rel.log_uniform(rng, 3, 16)
        offers = self._repeated(items, budget * choices).reshape(budget, choices)
        tastes = self.factors[heads] * rng.normal(0.7, 0.7, self.factors.shape[1])
        directions = self.factors / np.linalg.norm(self.factors, axis=1, keepdims=True)
        best = np.einsum("hf,hof->ho", tastes, directions[offers]).argmax(axis=1)
        self.add(rel.pairs(heads, offers[np.arange(len(heads)), best]))

    def peers(self, budget: int) -> None:
        """Add a symmetric relation: cliques, which may be couples, or friendships within communities."""
        if self.rng.random() < 0.5:
            clique = rel.log_uniform(self.rng, 2, 8)
            heads = self._heads(1 + budget // (clique - 1))
            relation = rel.sharing(rel.pairs(heads, np.arange(len(heads)) // clique))
        else:
            heads = self._repeated(self._heads(budget // 3), 1 + budget // 2)
            relation = rel.pairs(heads, self._tails(heads, self.members[self.type[heads[0]]]))
        self.add(rel.symmetric(self.rng, relation))

    def hierarchy(self, budget: int) -> None:
        """Add a chain or a tree for each community, direct or transitive."""
        steps = self.rng.choice([1, 1, 2, 4])
        heads = self._heads(1 + budget // steps)
        root = np.searchsorted(self.community[heads], self.community[heads])
        place = np.arange(len(heads)) - root
        parent = root + np.maximum(place - 1, 0) // rel.log_uniform(self.rng, 1, 6)
        self.add(rel.closure(rel.pairs(heads, heads[parent]), steps))

    def events(self, budget: int) -> None:
        """Flatten facts of three or four roles into a relation for most pairs of roles, and one of co-occurrence."""
        rng = self.rng
        first = self._repeated(self._heads(budget // 4), 1 + budget // 2)
        roles = [first] + [self._tails(first, self._type()) for _ in range(rng.integers(2, 4))]
        for index, heads in enumerate(roles):
            for tails in roles[index + 1 :]:
                if rng.random() < 0.7:
                    self.add(rel.pairs(heads, tails))
                if rng.random() < 0.2:
                    self.add(rel.pairs(tails, heads))
        occasion = roles[1] * self.entities.count + roles[2]
        self.add(rel.both_ways(rel.sharing(rel.pairs(first, occasion), 1 + budget // 2)))

    def copy(self, budget: int) -> None:
        """Add a synonym, an inverse or a sub-relation of a relation, or a relation that includes two."""
        body = self._body(budget)
        if self.rng.random() < 0.2:
            body = rel.union(body, self._pick(self._from(body[0, 0])))
        self._conclude(body, 2 * budget)

    def path(self, budget: int) -> None:
        """Add a relation that follows from a path of two or three steps."""
        body = self._body(budget)
        for _ in range(2 if self.rng.random() < 0.3 else 1):
            if len(body):
                step = self._pick(self._from(body[0, 1]) or [body])
                body = rel.compose(body, step, 4 * budget)
        self._conclude(body, budget)

    def same_attribute(self, budget: int) -> None:
        """Add a symmetric relation between some of the heads that share a tail of another."""
        body = self._body(budget)
        body = rel.sharing(body[np.argsort(body[:, 1], kind="stable")], 2 * budget)
        linked = rel.sample(self.rng, body, self.rng.uniform(0.15, 0.7))
        self.add(rel.symmetric(self.rng, linked))

    def implied_attribute(self, budget: int) -> None:
        """Add a relation whose tail follows from the tail of another, though no fact links the two tails."""
        body = self._body(budget)
        count = rel.log_uniform(self.rng, 2, 40)
        values = rel.skewed(self.rng, count, self.entities.count)[body[:, 1]]
        is_new = self.rng.random() < 0.5
        tails = self.entities.new(values) if is_new else self.rng.choice(self._type(), count)[values]
        self._conclude(rel.union(rel.pairs(body[:, 0], tails)), budget)

    def _conclude(self, body: Ints, budget: int) -> None:
        """Add the head of a rule: some pairs of its body, and some others between the same entities."""
        rng = self.rng
        if self.exactness and len(body) <= 5 * budget and rng.random() < self.exactness:
            self.add(body)
            return
        confidence = min(1, rng.uniform(0.2, 1.3))
        share = budget / max(1, confidence * len(body))
        if share < 1:  # it holds only for some heads, or for some tails
            ends = body[:, rng.integers(2)]
            priority = rng.random(ends.max() + 1)[ends]
            count = int(np.ceil(share * len(body)))
            body = body[np.argsort(priority, kind="stable")[:count]]
        unexplained = rel.pairs(body[:, 0], rng.permutation(body[:, 1]))
        unexplained = rel.sample(rng, unexplained, confidence * max(0, rng.uniform(-0.4, 0.7)))
        self.add(np.concatenate((rel.sample(rng, body, confidence), unexplained)))

    def _body(self, budget: int) -> Ints:
        """Return an earlier relation or its inverse: of three drawn, the one whose size is nearest to `budget`."""
        drawn = [self._pick(self.relations) for _ in range(3)]
        body = min(drawn, key=lambda relation: abs(np.log(len(relation) / budget)))
        return rel.inverse(body) if self.rng.random() < 0.4 else body

    def _pick(self, relations: list[Ints]) -> Ints:
        """Return one of `relations`, more often an early and so a large one."""
        return relations[int(len(relations) * self.rng.random() ** 1.5)]

    def _from(self, entity: int) -> list[Ints]:
        """Return the relations and inverses whose heads have the type of `entity`."""
        return self.touching[self.type[entity] if entity < len(self.type) else -1]

    def _type(self) -> Ints:
        """Return the entities of one type, sorted by community."""
        return self._pick(self.members)

    def _heads(self, count: int) -> Ints:
        """Return up to `count` distinct entities of one type, sorted by community. Popular ones are likelier."""
        members = self._type()
        if len(members) < count:
            members = max(members, self._type(), key=len)
        keys = self.rng.exponential(size=len(members)) / self.popularity[members]
        count = min(max(1, count), len(members))
        return np.sort(members[np.argpartition(keys, count - 1)[:count]])

    def _repeated(self, entities: Ints, count: int) -> Ints:
        """Return `count` draws from `entities`, popular ones more often."""
        cumulative = np.cumsum(self.popularity[entities] ** 0.7)
        return entities[np.searchsorted(cumulative, self.rng.random(count) * cumulative[-1])]

    def _tails(self, heads: Ints, members: Ints) -> Ints:
        """Return one of `members` for each head, by popularity, and often from the community of the head."""
        rng = self.rng
        if rng.random() < 0.4:  # the relation's range is only a part of the type
            count = rel.log_uniform(rng, 3, len(members))
            members = np.unique(rng.choice(members, count))
        cumulative = np.concatenate(([0], np.cumsum(self.popularity[members])))
        local = rng.random(len(heads)) < self.homophily * rng.uniform(0.7, 1.3)
        communities = self.community[members]
        starts = np.searchsorted(communities, self.community[heads])
        ends = np.searchsorted(communities, self.community[heads], side="right")
        low = cumulative[np.where(local, starts, 0)]
        high = cumulative[np.where(local, ends, -1)]
        return members[np.searchsorted(cumulative[1:-1], rng.uniform(low, high), side="right")]


BASE: dict[Maker, float] = {
    Schema.many_to_one: 3,
    Schema.many_to_many: 2,
    Schema.one_to_one: 1,
    Schema.attribute: 2,
    Schema.tastes: 1,
    Schema.peers: 1,
    Schema.hierarchy: 1,
    Schema.events: 0.5,
}
DERIVED: dict[Maker, float] = {Schema.copy: 2, Schema.path: 4, Schema.same_attribute: 1, Schema.implied_attribute: 1}

PLAIN = Style(facts=(60, 10_000), degree=(3, 16), duplicates=0, makers=BASE | DERIVED)
# As if read from text: sparse, with many synonyms among its relations and entities.
EXTRACTED = Style(
    facts=(300, 10_000),
    degree=(2, 4),
    duplicates=0.15,
    makers=PLAIN.makers | {Schema.copy: 12, Schema.many_to_one: 5, Schema.events: 0.1},
)
# As if cut from a large database: dense, with many facts that no short rule gives.
CURATED = Style(
    facts=(1_000, 10_000),
    degree=(10, 40),
    duplicates=0,
    makers=PLAIN.makers | {Schema.tastes: 7, Schema.events: 2, Schema.implied_attribute: 3},
)
