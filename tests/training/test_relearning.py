"""The learning in an update: what is kept, what is learned, and that every kind of run has a next one."""

from dataclasses import replace

import numpy as np
import pytest
from frozen_runs import FROZEN

import kgpath
from kgpath.api.run import stored_run
from kgpath.api.training_update import relearn
from kgpath.graph.facts import Facts
from kgpath.io.assemble import _renumbered
from kgpath.storage.workspace import staged


def changed(data, remove=(), **added):
    """With further named facts by split, and without some rows of its training facts."""
    rows = [row for rows in added.values() for row in rows]
    entities = data.entities.extended(sorted({end for row in rows for end in row[::2]} - set(data.entities.keys)))
    relations = data.relations.extended(sorted({row[1] for row in rows} - set(data.relations.keys)))
    parts = {"train": Facts(np.delete(data.train, np.array(remove, int), axis=0))}
    for split, rows in added.items():
        triples = np.array([(entities.ids[h], relations.ids[r], entities.ids[t]) for h, r, t in rows])
        parts[split] = Facts.joined(parts.get(split, data.parts[split]), Facts(triples))
    data = replace(data.with_parts(parts), entities=entities, relations=relations)
    ordered = _renumbered(data)
    ids = relations.directed_ids(ordered.relations.keys) >> 1
    parts = {name: facts.renumbered(relation_ids=ids).sorted() for name, facts in ordered.parts.items()}
    return replace(ordered, relations=replace(relations, trained_as=None), parts=parts)


def updated(run, data, out, **options):
    with staged(out, "update", overwrite=False) as workspace:
        relearned = relearn(stored_run(run), data, workspace, **options)
        workspace.folder.write_data(relearned.data)
        workspace.folder.write_metrics(relearned.metrics)
        workspace.folder.write_manifest(relearned.manifest)
    return kgpath.open_run(out, trust=True), relearned.due


@pytest.mark.parametrize("name", sorted(str(path.parent.relative_to(FROZEN)) for path in FROZEN.glob("*/*/run.json")))
def test_every_kind_of_stored_run_has_a_next_one(name, tmp_path):
    old = kgpath.open_run(FROZEN / name)
    joins = [("a newcomer", "memberOf", "team1"), ("a newcomer", "livesIn", "city1"), ("p1", "owns", "team1")]
    new, _ = updated(old, changed(old.data, remove=[0, 9], train=joins), tmp_path / "run")
    assert list(new.metrics["overall"]) == list(old.evaluate()["overall"])
    if old.settings["reasoner"]["enabled"]:
        assert new.predict("a newcomer", relation="worksFor")["tail_id"][0] == "firm1"
        assert new.evaluate()["overall"]["reasoner"]["mrr"] > 2 * new.metrics["overall"]["chance"]["mrr"]
