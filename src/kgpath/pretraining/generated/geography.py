"""Maps: towns inside regions inside countries, with neighbours, capitals and routes."""

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Floats, Ints
from kgpath.pretraining.generated import relations as rel


def geography(rng: Generator, is_whole: bool = False) -> Ints:
    """Return the facts of one map."""
    size = rel.small_size(rng)
    towns = np.arange(np.clip(size // 3, 20, 600))
    entities = rel.Entities(len(towns))
    position = rng.random((len(towns), 2))
    position = position[np.argsort(np.hypot(*position.T))]  # so that the first towns are one piece of the map
    east, north = position.T
    distance = np.hypot(east[:, None] - east, north[:, None] - north)
    near = _nearest(distance, int(rng.integers(2, 5)))

    inside, about_areas = _areas(rng, entities, distance, near)
    if rng.random() < 0.6:  # one relation for all levels, which may be transitive
        inside = [rel.closure(rel.union(*inside), rng.choice([1, 1, 2, 4]))]
    routes = [_routes(rng, distance) for _ in range(rng.integers(1, 3))]
    links = [rel.symmetric(rng, near), *routes]
    always_stored = links.pop(rng.integers(len(links)))
    twinned = rel.symmetric(rng, rng.integers(len(towns), size=(len(towns) // 4, 2)))

    optional = [*links, *about_areas, *_lines(entities, east, north), twinned]
    relations = rel.recorded(rng, [*inside, always_stored], optional, is_whole)
    return rel.numbered(rng, rel.cut(relations, len(towns), size))


def _areas(rng: Generator, entities: rel.Entities, distance: Floats, near: Ints) -> tuple[list[Ints], list[Ints]]:
    """Return the relation from each level of areas to the next, and the areas' capitals, borders and languages.

    The capitals of a level are some of those of the level below, and an area belongs to the nearest one.
    """
    towns = np.arange(len(distance))
    capitals = rng.permutation(towns)
    capital = towns  # like `area`, one for each town
    area = towns
    inside = []
    about_areas = []
    for level in range(rng.integers(2, 5)):
        count = max(2, int(len(capitals) / rng.uniform(2, 6)))
        capitals = capitals[:count]
        nearest = distance[:, capitals].argmin(axis=1)[capital]
        capital = capitals[nearest]
        smaller = area
        area = entities.new(nearest)
        inside.append(rel.union(rel.pairs(smaller, area)))
        about_areas.append(rel.union(rel.pairs(area, capital)))
        about_areas.append(rel.symmetric(rng, area[near]))
        if level > 0:
            about_areas.append(rel.pairs(towns, area))
        if rng.random() < 0.6:
            language = entities.new(rel.skewed(rng, 1 + count, count)[nearest])
            about_areas.append(rel.union(rel.pairs(area, language)))
            about_areas.append(rel.pairs(towns, rel.noisy(rng, language)))
        if count == 2:
            break
    return inside, about_areas


def _routes(rng: Generator, distance: Floats) -> Ints:
    """Return a symmetric relation that joins hubs to the nearest hubs, and some towns to their hub."""
    towns = np.arange(len(distance))
    count = max(3, len(towns) // int(rng.integers(3, 12)))
    hubs = rng.choice(towns, count, replace=False)
    hub = hubs[distance[:, hubs].argmin(axis=1)]
    trunks = hubs[_nearest(distance[np.ix_(hubs, hubs)], min(3, count - 1))]
    spokes = rel.sample(rng, rel.pairs(towns, hub), rng.random())
    return rel.symmetric(rng, rel.union(trunks, spokes))


def _lines(entities: rel.Entities, east: Floats, north: Floats) -> list[Ints]:
    """Return the relations from a town to the next stop and to its line. A line serves one strip of the map."""
    towns = np.arange(len(east))
    strip = (north * np.sqrt(len(towns)) / 2).astype(np.int64)
    stops = np.lexsort((east, strip))
    following = rel.pairs(stops[:-1], stops[1:])
    on_one_line = strip[stops[:-1]] == strip[stops[1:]]
    return [following[on_one_line], rel.pairs(towns, entities.new(strip))]


def _nearest(distance: Floats, count: int) -> Ints:
    """Return the relation from each point to the `count` nearest others."""
    nearest = np.argpartition(distance, count, axis=1)[:, : count + 1]
    points = np.repeat(np.arange(len(distance)), count + 1)
    return rel.union(rel.pairs(points, nearest.ravel()))
