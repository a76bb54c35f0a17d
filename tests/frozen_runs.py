"""Runs as a released kgpath stored them, each with the answers that it gave then.

`python tests/frozen_runs.py` adds those of a new format. Never make existing ones again: they stand for the runs
that users have stored.
"""

import json
import os
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from helpers import TINY, TINY_AGENTS, write_splits

import kgpath
from kgpath.config.resolution import chosen_settings
from kgpath.support.stored import FORMAT

FROZEN = Path(__file__).resolve().with_name("fixtures") / "runs"
PEOPLE, FIRMS = 48, 6
DIVINE = {"rewards.hidden": 8, "rewards.warm_up": 2}
RECIPES = {
    # name: (data, relations, agent, reward, settings)
    "named-attnpath": ("odd.csv", ["worksFor", "livesIn"], "attnpath", "default", {}),
    "tasks-deeppath-divine": ("tasks", "all", "deeppath", "divine", DIVINE),
    "split-minerva-gail": ("split", "all", "minerva", "gail", {"rewards.hidden": 8}),
    "negatives-no-agent": ("negatives", "all", "none", "default", {"reasoner.step_budget": 3}),
    "no-embedding": ("odd.csv", "worksFor", "none", "default", {"reasoner.without": ["embedding", "named_rules"]}),
    "shortlisted": ("split", "all", "none", "default", {"reasoner.shortlist_above": 0}),
    "instant": ("split", "all", "none", "default", chosen_settings("instant", {})),
    "described": ("described", "worksFor", "none", "default", {"text.model": "ngrams", "text.width": 8}),
    "no-reasoner": ("split", "worksFor", "minerva", "divine", DIVINE | {"reasoner.enabled": False}),
}


def facts():
    """Noisy enough that paths, both kinds of named rule and popularity all bear on the scores."""
    chance = random.Random(0).random
    rows = [(f"team{i}", "teamOf", f"firm{i % FIRMS}") for i in range(2 * FIRMS)]
    rows += [(f"firm{i}", "basedIn", f"city{i % 3}") for i in range(FIRMS)]
    for i in range(PEOPLE):
        firm = i % FIRMS if chance() < 0.85 else int(chance() * FIRMS)
        rows += [(f"p{i}", "memberOf", f"team{i % (2 * FIRMS)}"), (f"p{i}", "worksFor", f"firm{firm}")]
        rows += [(f"p{i}", "livesIn", f"city{firm % 3 if chance() < 0.7 else 3}"), (f"p{i}", "wears", f"hat{firm}")]
    return rows


def write_data():
    rows = facts()
    table = pd.DataFrame(rows, columns=["who", "how", "what"]).assign(note="x")
    table.iloc[:, ::-1].to_csv("odd.csv", index=False)
    names = [(f"p{i}", f"Zoë {i}", "Person") for i in range(PEOPLE)]
    names += [(f"firm{i}", f"<b>Firm {i // 2}</b>", "Firm|Employer") for i in range(FIRMS)]
    pd.DataFrame(names, columns=["id", "name", "type"]).to_csv("names.csv", index=False)

    texts = [(head, f"wears a {tail}") for head, relation, tail in rows if relation == "wears"]
    texts += [(f"firm{i}", f"hands out the hat{i}") for i in range(FIRMS)]
    pd.DataFrame(texts, columns=["id", "text"]).to_csv("text.csv", index=False)
    numbers = [(f"p{i}", "hired", 1990 + 5 * (i % FIRMS)) for i in range(PEOPLE)]
    numbers += [(f"firm{i}", "founded", 1989 + 5 * i) for i in range(FIRMS)]
    pd.DataFrame(numbers).to_csv("numbers.csv", index=False, header=False)

    held = [row for row in rows if row[1] in ("worksFor", "livesIn")][:32]
    splits = {"train": [row for row in rows if row not in held], "valid": held[16:], "test": held[:16]}

    def false(true):
        return [(h, r, f"{t[:-1]}{(int(t[-1]) + 1) % 3}") for h, r, t in true]

    write_splits(Path("split"), **splits)
    write_splits(Path("negatives"), **splits, **{f"{s}_negatives": false(splits[s]) for s in ("valid", "test")})

    write_splits(Path("tasks"), kb_env_rl=[(h, t, r) for h, r, t in rows])
    for relation in ("worksFor", "livesIn"):
        own = [row for row in rows if row[1] == relation]
        (folder := Path("tasks", "tasks", relation)).mkdir(parents=True)
        for name, true in (("train.pairs", own[10:]), ("sort_test.pairs", own[:10])):
            signed = [(row, "+") for row in true] + [(row, "-") for row in false(true)]
            (folder / name).write_text("".join(f"thing${h},thing${t}: {sign}\n" for (h, _, t), sign in signed))


def answers(run):
    """What the run says to every kind of question, as JSON would hold it."""
    newcomer = [("p99", "memberOf", "team1"), ("p99", "wears", "hat1"), ("p99", "owns", "hat2")]
    other = pd.DataFrame(facts()[:-30] + newcomer, columns=["head", "relation", "tail"])
    said = {"settings": run.settings, "metrics": run.metrics["relations"], "evaluate": run.evaluate()["overall"]}
    if run.settings["reasoner"]["enabled"]:
        said["evaluate elsewhere"] = run.evaluate(graph=other.replace(r"^p", "q", regex=True))["overall"]
    for relation in sorted({"worksFor", "livesIn"}.intersection(run.relations)):
        tail, about = {"worksFor": "firm1", "livesIn": "city1"}[relation], {"relation": relation}
        own = said[relation] = {
            "paths": run.paths(**about, top=3),
            "rules": run.export_rules("anyburl", **about, top=3),
        }
        if run.settings["agent"] != "none":
            own["history"] = run.history(**about).tail(1)
        if run.settings["agent"] == "attnpath":
            own["attention"] = run.attention("p1", **about)
        if run.settings["reasoner"]["enabled"]:
            own["tails"] = run.predict("p1", **about, top=2, include_known=True)
            own["heads"] = run.predict(tail=tail, **about, top=1)
            own["missing"] = run.predict(**about, top=1)
            own["elsewhere"] = run.predict("p99", **about, top=1, graph=other)
            own["score"] = run.score([("p1", tail), ("p19", tail), ("p20", tail), ("hat1", "p2")], **about)
            own["parts"] = [run.explain("p19", tail, **about).parts]
            if run.data.entities.types and relation == "worksFor":
                own["typed"] = run.predict("zoë 2", **about, top=1, type="employer")
    return json.loads(json.dumps(said, default=lambda table: table.to_dict("records")))


def freeze():
    home = FROZEN / f"format-{FORMAT}"
    write_data()
    for name, (data, relation, agent, reward, settings) in RECIPES.items():
        reading = {"columns": "who,how,what", "names": "names.csv", "leave_out": ["wears"]}
        if data == "odd.csv":
            data = kgpath.load(data, **reading)
        elif data == "described":
            data = kgpath.load("split", names="names.csv", text="text.csv", numbers="numbers.csv")
        else:
            data = kgpath.load(data)
        data = replace(data, files=())  # they are paths of this machine
        small = TINY | TINY_AGENTS[agent] | {"reasoner.max_paths": 12, "reasoner.agent_paths": 4, "walk.max_paths": 20}
        run = kgpath.train(data, relation, agent=agent, reward=reward, settings=small | settings, out=home / name)
        (home / f"{name}.json").write_text(json.dumps(answers(run)) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        freeze()
