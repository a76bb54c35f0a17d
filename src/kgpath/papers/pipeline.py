"""`kgpath.reproduce`."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kgpath.config.resolution import assignments, chosen_settings, resolve
from kgpath.papers.comparison import FILES, comparison
from kgpath.papers.examples import EXAMPLES
from kgpath.papers.experiments import ExperimentFolder
from kgpath.papers.markdown import markdown
from kgpath.papers.methods import METHODS, UNFORCED_TRAINING
from kgpath.parallel import check_pool
from kgpath.storage.folder import write_json
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.stored import FORMAT

TABLES = sorted([*FILES, *EXAMPLES])
DATA = ("nell-995", "nell-995-qa", "fb15k-237", "fb15k-237-qa")

_FIXED_BY_THE_TABLE = {"seed", "policy", "rewards"}.union(*METHODS.values()) - UNFORCED_TRAINING.keys()


def reproduce(
    table: str,
    *,
    data: str | Sequence[str] | None = None,
    seed: int | Sequence[int] = 0,
    out: str | Path = "reproduction",
    train: bool = True,
    device: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int = 1,
    cluster: str | None = None,
    papers_settings: bool = False,
) -> dict[str, Any]:
    """Make one of the papers' tables, write it into `out` as JSON and Markdown, and return the JSON.

    Args:
        table: Such as "attnpath-2", "divine-figure-2" or "overall".
        data: The data sets to cover. By default, all that the table has.
        seed: One or several. Figures are their mean, and paths, attention and curves are of the lowest.
        out: Also keeps the runs, so that a repeated call resumes and other tables share them.
        train: Without it, what `out` lacks is marked as not run.
        settings: Apply to every method, as does the YAML file `config`. The other arguments are `train`'s.
        papers_settings: Train the agents as their papers did, not with kgpath's defaults. Give it an `out` of its own.
    """
    names = [data] if isinstance(data, str) else list(data or DATA)
    seeds = [seed] if isinstance(seed, int) else sorted(set(seed))
    folder = Path(out).expanduser()
    _check_request(table, names, seeds)
    chosen = chosen_settings(config, settings)
    _check_settings(chosen, device)
    _check_pages(table, folder)
    check_pool(workers, cluster)  # so that a wrong address is found before the baselines take their time

    experiments = ExperimentFolder(folder, chosen, train, device, workers, cluster, papers_settings)
    if table in FILES:
        made = comparison(table, experiments, names, seeds)
    else:
        made = EXAMPLES[table](experiments, names, seeds[0])
    if not made["rows"]:
        raise InputError(f"The table {table} does not use {', '.join(names)}. Leave out {argument('data')}.")
    if not train and all(row["ours"] is None for row in made["rows"]) and (folder / f"{table}.md").exists():
        raise InputError(f"{folder} has no runs for {table}, so its page is kept. Let it train them.")
    made = {"format": FORMAT, "command": _command(table, names, seeds, experiments), "settings": chosen, **made}
    write_json(folder / f"{table}.json", made)
    write_bytes(folder / f"{table}.md", markdown(made).encode())
    return made


def _check_request(table: str, names: list[str], seeds: list[int]) -> None:
    if table not in TABLES:
        raise InputError(f"Unknown table {table!r}. Choose among {', '.join(TABLES)}.")
    for name in names:
        if name not in DATA:
            raise InputError(f"The papers do not use {name!r}. Choose among {', '.join(DATA)}.")
    if not seeds:
        raise InputError("No seed was given. Give at least one.")


def _check_settings(chosen: dict[str, Any], device: str | None) -> None:
    for key in chosen:
        section = key.partition(".")[0]
        if key in _FIXED_BY_THE_TABLE or section in _FIXED_BY_THE_TABLE:
            raise InputError(f"The table decides {key}. Drop that setting or its preset, or use `kgpath train`.")
    resolve(chosen_settings(None, chosen, device=device))


def _check_pages(table: str, folder: Path) -> None:
    for page in (folder / f"{table}.md", folder / f"{table}.json"):
        if page.is_file() and f"kgpath reproduce {table}".encode() not in page.read_bytes():
            raise InputError(
                f"{page} was not written by reproduce, and would be lost. Choose another {argument('out')}."
            )


def _command(table: str, names: list[str], seeds: list[int], experiments: ExperimentFolder) -> str:
    """The command line that makes the table, without the options that are at their defaults."""
    words = ["kgpath", "reproduce", table]
    if set(names) != set(DATA):
        words += [word for name in names for word in ("--data", name)]
    if seeds != [0]:
        words += [word for seed in seeds for word in ("--seed", str(seed))]
    if experiments.papers_settings:
        words.append("--papers-settings")
    return shlex.join([*words, *assignments(experiments.settings)])
