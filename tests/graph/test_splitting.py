import numpy as np
import pandas as pd
import pytest
from helpers import staff, write_splits

import kgpath
from kgpath.graph.diagnostics import warn_of_near_copies
from kgpath.graph.names import Names
from kgpath.io.assemble import assemble, prepared_for
from kgpath.io.source import Source


def as_set(rows):
    return set(map(tuple, rows.tolist()))


def test_the_sample_is_as_described(sample):
    assert 4500 < len(sample.facts) < 5500
    assert len(as_set(sample.facts)) == len(sample.facts)
    assert sample.fingerprint == kgpath.load("sample").fingerprint


def test_the_order_of_rows_changes_nothing_and_the_seed_does():
    data = kgpath.load(staff())
    assert kgpath.load(staff().sample(frac=1, random_state=1)).fingerprint == data.fingerprint
    assert as_set(kgpath.load(staff(), split_seed=1).test) != as_set(data.test)


def test_each_large_relation_gives_a_tenth_to_validation_and_to_test():
    data = kgpath.load(staff(100))
    sizes = {
        name: [len(data.pairs(data.relations.find(name), s)) for s in ("train", "valid", "test")]
        for name in ("worksFor", "teamOf")
    }
    assert sizes == {"worksFor": [80, 10, 10], "teamOf": [8, 0, 0]}


def test_mirrored_facts_stay_together():
    pairs = [(f"a{i}", f"b{i}") for i in range(50)]
    data = kgpath.load(
        pd.DataFrame(
            [(h, "knows", t) for a, b in pairs for h, t in [(a, b), (b, a)]], columns=["head", "relation", "tail"]
        )
    )
    for facts in (data.train, data.valid, data.test):
        assert as_set(facts) == as_set(facts[:, ::-1]) != set()


def test_where_kgpath_splits_no_relation_sees_any_held_out_fact(sample):
    relation = sample.relations.find("worksFor")
    assert not sample.task(relation).graph.has(sample.held_out_facts * [1, 2, 1]).any()
    assert not sample.task(relation).validated_graph.has(sample.test * [1, 2, 1]).any()
    assert not sample.evidence(relation, "test").has(sample.test * [1, 2, 1]).any()
    assert sample.evidence(relation, "predict") is sample.graph


def test_drawn_negatives_are_false_and_of_the_right_type(sample):
    relation = sample.relations.find("worksFor")
    split = sample.split(relation, "test")
    false = split.pairs[~split.labels]
    assert len(false) == 10 * len(split.facts)
    assert not as_set(false) & as_set(sample.known(relation))
    assert {sample.entities.types[tail] for tail in false[:, 1]} == {"company"}


def test_a_split_of_the_datas_own_is_never_evidence(tmp_path, caplog):
    rows = staff().to_numpy().tolist()
    data = kgpath.load(write_splits(tmp_path, train=rows[:-5], test=rows[-6:]))
    assert "1 test fact is also in training" in caplog.text
    assert len(data.valid) > 0
    sizes = [len(data.evidence(0, purpose).edge_type) // 2 for purpose in ("train", "valid", "test", "predict")]
    # The validation facts that kgpath cut from the training file return once they have served.
    assert sizes == [len(rows) - 6 - len(data.valid)] * 2 + [len(rows) - 6] * 2


def test_a_benchmark_is_cut_by_head_and_learns_from_no_true_negative():
    names = Names("entity", [f"{i:03}" for i in range(100)]), Names("relation", ["task", "other"])
    true = [(h, 0, 90 + h % 3, 1) for h in range(40)]
    false = [(h, 0, 90 + (h + 1) % 3, 0) for h in range(40)] + [(0, 0, 90, 0)]
    labelled = {"train": np.array(true + false), "test": np.array([(50, 0, 90, 1), (50, 0, 91, 0)])}
    facts = np.array([row[:3] for row in true] + [(50, 0, 90), (51, 0, 90)] + [(h, 1, 99) for h in range(52)])
    data = assemble("bench", Source(*names, facts, labelled=labelled))
    task = data.task(data.relations.find("task"))
    assert (len(task.train.facts), len(task.valid.facts), len(data.withheld)) == (36, 4, 1)
    assert set(task.valid.pairs[:, 0]) == set(task.valid.facts[:, 0]) - set(task.train.pairs[:, 0])
    assert not as_set(task.train.pairs[~task.train.labels]) & as_set(task.train.facts)
    assert as_set(task.graph.pairs(task.edge_type)) == as_set(task.train.facts)

    other = data.relations.find("other")
    assert len(prepared_for(data, [task.relation]).pairs(other, "train")) == 52
    split = prepared_for(data, [other])
    assert (split.relations[other], len(split.pairs(other, "test"))) == ("other", 5)
    trained = np.unique(split.train[:, ::2])
    assert trained.tolist() == list(range(len(trained)))
    assert prepared_for(split, [other]).fingerprint == split.fingerprint


@pytest.mark.parametrize(
    ("columns", "kind"), [(["head", "relation", "tail"], "a copy"), (["tail", "relation", "head"], "an inverse")]
)
def test_a_near_copy_is_reported_and_can_be_left_out(columns, kind, caplog, tmp_path):
    copy = staff().query("relation == 'worksFor'").assign(relation="employment").set_axis(columns, axis=1)[1:]
    table = pd.concat([staff(), copy])
    data = kgpath.load(table)
    relation = data.relations.find("worksFor")
    warn_of_near_copies(data.task(relation))
    assert "is nearly" not in caplog.text  # kgpath's own split holds a copy out with its fact

    rows = table.to_numpy().tolist()
    held = [row for row in rows if row[1] == "worksFor"][1:9]
    train = [row for row in rows if row not in held]
    data = kgpath.load(write_splits(tmp_path, train=train, valid=held[:4], test=held[4:]))
    warn_of_near_copies(data.task(data.relations.find("worksFor")))
    assert f"'employment' is nearly {kind} of 'worksFor'" in caplog.text
    assert "leave_out=" in caplog.text
    assert kgpath.load(table, leave_out=["employment"]).fingerprint == kgpath.load(staff()).fingerprint


def test_stats_tell_what_can_be_learned():
    lonely = pd.DataFrame([(f"x{i}", "lonely", f"y{i}") for i in range(30)], columns=["head", "relation", "tail"])
    table = kgpath.stats(pd.concat([staff(), lonely])).set_index("relation")
    assert table["learnable"][["worksFor", "teamOf", "lonely"]].tolist() == [True, True, True]
    assert table["connected"][["worksFor", "lonely"]].tolist() == [1, 0]


def test_a_huge_relation_holds_out_no_more_than_the_limit():
    table = pd.DataFrame({"head": [f"h{i}" for i in range(30_000)], "relation": "r", "tail": "t"})
    data = kgpath.load(table)
    assert (len(data.train), len(data.valid), len(data.test)) == (26_000, 2000, 2000)


@pytest.mark.parametrize("options", [{"leave_out": ["leads"]}, {"split_seed": 5}, {"skip_bad_rows": True}])
def test_options_that_cannot_apply_are_refused(sample, options):
    with pytest.raises(kgpath.InputError, match="already read and split"):
        kgpath.load(sample, **options)
    with pytest.raises(kgpath.InputError, match="no columns to choose"):
        kgpath.load("sample", columns="1,2,3")
