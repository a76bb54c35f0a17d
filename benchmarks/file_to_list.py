"""From a graph to an explained list with `kgpath complete`, for docs/performance.md.

    python benchmarks/file_to_list.py [GRAPH ...]

It times the whole command, once its kernels are compiled. `first_run.py` times that on a new installation. Unless the
graph has too many relations, it also compares the list with that of a search with a hundred times the patience:

    same            of that list's 100 facts, how many are on this one
    worth           this list's summed probabilities, as a share of that one's
"""

import shlex
import sys
import tempfile
from pathlib import Path

from common import measure, provenance, read, write

import kgpath

STAFF = Path(__file__).resolve().parents[1] / "examples" / "staff.csv"
GRAPHS = "staff.csv", "umls", "ingram-nl-0", "codex-s", "reverb45k"
MOST_RELATIONS_COMPARED = 1000


def source_of(name: str, folder: Path) -> str:
    """A benchmark's training facts become one file, as a user's graph would be. ReVerb45K keeps its own split."""
    if name == "staff.csv":
        return str(STAFF)
    if name == "reverb45k":
        return name
    data = kgpath.load(name)
    entities = data.entities.keys
    relations = data.relations.keys
    lines = (f"{entities[head]}\t{relations[relation]}\t{entities[tail]}\n" for head, relation, tail in data.train)
    file = folder / f"{name}.tsv"
    file.write_text("head\trelation\ttail\n" + "".join(lines), encoding="utf-8")
    return str(file)


def compared(rows: list[dict], source: str, save: Path) -> dict:
    """The `same` and `worth` of a list."""
    whole = kgpath.complete(source, settings={"patience": 20_000}, save=save)
    listed = {(row["head"], row["relation"], row["tail"]) for row in rows}
    same = listed.intersection(zip(whole["head"], whole["relation"], whole["tail"], strict=True))
    worth = sum(row["probability"] for row in rows) / whole["probability"].sum()
    return {"same": len(same), "worth": round(float(worth), 3)}


def main() -> None:
    results = read("file-to-list")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        measure(shlex.join(["complete", str(STAFF)]), folder)  # so that the kernels are compiled
        sources = {name: source_of(name, folder) for name in sys.argv[1:] or GRAPHS}
        lists = {}
        # All are timed first, since a command's peak memory is at least that of this process.
        for name, source in sources.items():
            results[name] = provenance()
            cost, lists[name] = measure(shlex.join(["complete", source]), folder, KGPATH_CACHE=str(folder / "cache"))
            results[name] |= cost
        for name, source in sources.items():
            data = kgpath.load(source)
            results[name] |= {"facts": len(data.facts), "relations": len(data.relations)}
            if len(data.relations) <= MOST_RELATIONS_COMPARED:
                results[name] |= compared(lists[name], source, folder / name)
            print(name, results[name])
    write("file-to-list", results)


if __name__ == "__main__":
    main()
