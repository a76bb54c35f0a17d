"""How many planted faults `audit` lists, names and repairs, by kind: python benchmarks/faults.py DATA ... [--ends any]

All of DATA's facts are one graph. `planting` puts 100 faults of each kind of mistake into it, and 100 broken
constraints, which are not declared. Then `kgpath.audit` is given that graph, and lists 1,000 rows. DATA is a
benchmark's name, or `staff` for a generated graph whose entities have types. For each kind, it reports:

    found           how many are among the rows
    named           of those, how many have that kind as their `fault`
    in_breaks       how many have it in `breaks`
    contradicted    how many have that verdict
    repaired        how many have the fact that they replaced first in `instead`
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from string import digits

import numpy as np
import pandas as pd
import worlds
from common import provenance, read, write
from planting import CONSTRAINTS, MISTAKES, Fact, Fault, Planter, with_faults

import kgpath

ROWS_FOR_A_FAULT = 10
"""Of one kind."""


def facts_of(name: str, rng: np.random.Generator) -> list[Fact]:
    if name == "staff":
        return worlds.staff(rng, people=2000)
    data = kgpath.load(name)
    entities = data.entities.keys
    return [(entities[head], data.relations.keys[relation], entities[tail]) for head, relation, tail in data.facts]


def planted(facts: list[Fact], count: int, any_entity: bool, rng: np.random.Generator) -> list[Fault]:
    planter = Planter(facts, rng, any_entity)
    counts = dict.fromkeys(MISTAKES, count)
    counts |= zip(CONSTRAINTS, map(len, np.array_split(range(count), len(CONSTRAINTS))), strict=True)
    return [fault for kind, of_kind in counts.items() for fault in planter.plant(kind, of_kind)]


def as_fact(row: dict) -> Fact:
    return row["head"], row["relation"], row["tail"]


def tally(faults: list[Fault], rows: dict[Fact, dict]) -> dict[str, int]:
    found = [(fault, rows[fault.fact]) for fault in faults if fault.fact in rows]
    return {
        "planted": len(faults),
        "found": len(found),
        "named": sum(row["fault"] == fault.kind for fault, row in found),
        "in_breaks": sum(fault.kind in row["breaks"] for fault, row in found),
        "contradicted": sum(row["verdict"] == "contradicted" for _, row in found),
        "repaired": sum(fault.original in map(as_fact, row["instead"][:1]) for fault, row in found),
    }


def measured(name: str, arguments: argparse.Namespace, folder: Path) -> dict:
    rng = np.random.default_rng(arguments.seed)
    facts = facts_of(name, rng)
    faults = planted(facts, arguments.faults, arguments.ends == "any", rng)
    table = worlds.table(with_faults(facts, faults))
    if name == "staff":
        table = table.assign(head_type=table["head"].str.rstrip(digits), tail_type=table["tail"].str.rstrip(digits))

    started = time.process_time()
    listed = kgpath.audit(table, top=ROWS_FOR_A_FAULT * arguments.faults, config=arguments.config, save=folder / "run")
    seconds = time.process_time() - started
    rows = {as_fact(row): row for row in listed.to_dict("records")}
    is_planted = pd.Series(list(rows)).isin({fault.fact for fault in faults})
    by_kind = {kind: tally([fault for fault in faults if fault.kind == kind], rows) for kind in MISTAKES + CONSTRAINTS}
    return {
        "facts": len(table),
        "cpu_seconds": round(seconds),
        "planted_in_first_100": int(is_planted[:100].sum()),
        "true_contradicted": int((listed["verdict"][~is_planted] == "contradicted").sum()),
        "kinds": by_kind | {"all": tally(faults, rows)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--ends", choices=["own", "any"], default="own", help="where wrong heads and tails come from")
    parser.add_argument("--faults", type=int, default=100, help="of each kind")
    parser.add_argument("--config", help="by default, the preset that `audit` chooses")
    parser.add_argument("--seed", type=int, default=5, help="decides the faults; 0 served to choose the method")
    arguments = parser.parse_args()
    for name in arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            figures = provenance() | {"seed": arguments.seed} | measured(name, arguments, Path(folder))
        about = " ".join(filter(None, [name, arguments.ends, arguments.config]))
        print(about, json.dumps({key: value for key, value in figures.items() if key != "kinds"}))
        print(pd.DataFrame(figures["kinds"]).T.to_string(), flush=True)
        write("faults", read("faults") | {about: figures})


if __name__ == "__main__":
    main()
