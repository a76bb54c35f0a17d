"""The commands for experiments: searching for settings, comparing runs, and taking their parts elsewhere."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import printing
from kgpath.cli.output import OutputOptions
from kgpath.support.messages import notice


def tune(
    out: Annotated[Path, Option(metavar="FILE", help="The YAML file to write, for --config.")],
    data: opt.Data = None,
    relation: Annotated[list[str] | None, Option(help="A relation to tune for. Repeats. Default: all.")] = None,
    trials: Annotated[int, Option(min=1, help="Trials in all, those of earlier calls included.")] = 20,
    agent: Annotated[str | None, Option(help="Tune this agent, and not the reasoner.")] = None,
    workers: opt.Workers = 1,
    cluster: opt.Cluster = None,
    seed: opt.Seed = None,
    device: opt.Device = None,
    config: opt.Preset = None,
    assignments: opt.Assignments = None,
    *,
    reading: opt.ReadingOptions,
    as_json: opt.Json = False,
) -> None:
    """Search for settings on validation facts. Repeat the command to resume."""
    settings = opt.checked_settings(assignments, config, agent=agent, seed=opt.one_seed(seed), device=device)
    table = kgpath.tune(
        reading.load(data),
        relation,
        trials=trials,
        out=out,
        agent=agent,
        seed=opt.one_seed(seed),
        device=device,
        config=config,
        settings=settings,
        workers=workers,
        cluster=cluster,
    )
    rows = printing.records(table)
    if as_json:
        printing.print_json(rows)
    else:
        printing.print_table(list(table.columns), (list(row.values()) for row in rows))
        printing.print_heading(f"The best settings are in {out}. Give it to train as --config.")


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders of one run for each seed.")],
    out: Annotated[Path | None, Option(help="Write a .csv, .tsv, .xlsx, .json, .jsonl or .parquet file.")] = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Set runs' metrics side by side, with the spread over seeds."""
    from kgpath.api.comparing import opened_runs

    output = OutputOptions(out, overwrite, as_json)
    output.check(of_facts=False)
    opened = opened_runs(runs)
    for run in opened:
        output.check_against(run)
    output.send(opened[0], kgpath.compare(opened), printing.print_comparison)


def export(
    run: opt.RunFolder,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The whole graph, with its merges and the reviewers' decisions.")
    ] = None,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="A table of each entity's name and vector.")] = None,
    splits: Annotated[Path | None, Option(metavar="FOLDER", help="The training, validation and test facts.")] = None,
    overwrite: opt.Overwrite = False,
    trust: opt.Trust = False,
    as_json: opt.Json = False,
) -> None:
    """Write a run's clean graph, its entity vectors or its splits."""
    opened = kgpath.open_run(run, trust=trust)
    files = opened.export(out=out, vectors=vectors, splits=splits, overwrite=overwrite)
    written = [str(file) for file in files]
    if as_json:
        printing.print_json({"files": written})
    else:
        notice(f"Wrote {', '.join(written)}.")


COMMANDS = (tune, compare, export)
