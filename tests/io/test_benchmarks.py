"""The named data sets against their published sizes and chance levels."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import kgpath
from kgpath.evaluation.protocol import HeldOut, chance, metrics, score
from kgpath.graph.eras import periods_by_time


@cache
def benchmark(name):
    folder = Path(os.environ.get("KGPATH_DATA_DIR", "absent"), name.removesuffix("-qa"))
    if name not in ("umls", "kinships", "nations") and not folder.is_dir() and not os.environ.get("CI"):
        pytest.skip(f"the files of {name} are not under KGPATH_DATA_DIR")
    return kgpath.load(name)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("umls", (5216, 652, 661)),
        ("kinships", (8544, 1068, 1074)),
        ("nations", (1592, 199, 201)),
        ("nell-995-qa", (149678, 543, 2818)),
        ("fb15k-237-qa", (272115, 17535, 20466)),
        ("wn18rr", (86835, 3034, 3134)),
        ("codex-s", (32888, 1827, 1828)),
        ("fb237-v1", (4245, 489, 492)),
        ("fb237-v1-ind", (1993, 206, 205)),
        ("ingram-nl-0", (2287, 763, 763)),
        ("ingram-nl-50", (2576, 859, 859)),
        ("ingram-wk-25", (3391, 1130, 1131)),
        ("ingram-wk-75", (3430, 1143, 1144)),
        ("ingram-fb-100", (6987, 2329, 2329)),
        ("reverb45k", (35886, 3589, 5390)),
    ],
)
def test_standard_splits(name, sizes):
    data = benchmark(name)
    assert (len(data.train), len(data.valid), len(data.test)) == sizes


@pytest.mark.parametrize(("name", "sizes"), [("icews14", [74845, 8514, 7371]), ("yago-dated", [161540, 19523, 20026])])
def test_temporal_splits(name, sizes):
    timeline = kgpath.load(benchmark(name), forecast=True).timeline
    assert np.bincount(periods_by_time(timeline)).tolist() == np.bincount(timeline.split).tolist() == sizes


@pytest.mark.parametrize(
    ("name", "counts", "levels"),
    [
        ("nell-995", (75492, 200, 154213, 12), (0.521, 0.524, 0.176)),
        ("fb15k-237", (14541, 237, 310116, 20), (0.304, 0.320, 0.113)),
    ],
)
def test_task_benchmarks(name, counts, levels):
    data = benchmark(name)
    assert (len(data.entities), len(data.relations), len(data.facts), len(data.targets())) == counts
    measured = []
    for relation in data.targets():
        held_out = HeldOut(
            2 * relation, data.evidence(relation, "test"), data.split(relation, "test"), data.known(relation)
        )
        seen = {
            *map(tuple, held_out.graph.pairs(held_out.edge_type)),
            *map(tuple, data.pairs(relation, "train", "valid")),
        }
        assert not seen & set(map(tuple, held_out.split.facts))
        found = metrics(held_out, score(held_out, chance)["chance"])
        measured.append([found[key] for key in ("link_map", "link_map_clean", "fact_map")])
    assert np.mean(measured, axis=0) == pytest.approx(levels, abs=0.003)


def test_msr_equals_attnpaths_table_3():
    graph = benchmark("nell-995").graph
    msr = graph.selection_and_replacement_rates()[0]
    published = {
        "athleteHomeStadium": 32.4,
        "athletePlaysForTeam": 42.5,
        "athletePlaysSport": 60.9,
        "teamPlaysSport": 19.9,
    }
    assert {name: round(100 * msr[graph.relations.find(name)], 1) for name in published} == published


def test_freebase_shows_and_accepts_names():
    data = benchmark("fb15k-237")
    assert data.entities.keys[data.entities.find("El Paso, Texas")] == "/m/0100mt"
    assert data.relations[data.relations.find("nationality")] == "/people/person/nationality"
