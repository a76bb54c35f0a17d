"""The commands for experiments: searching for settings, comparing runs, and taking their parts elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import output
from kgpath.cli.delivery import Delivery
from kgpath.support.messages import notice

if TYPE_CHECKING:
    import pandas as pd


def tune(
    out: Annotated[Path, Option(metavar="FILE", help="The YAML file to write, for --config.")],
    data: opt.Data = None,
    relation: Annotated[list[str] | None, Option(help="A relation to tune for. Repeats. Default: all.")] = None,
    trials: Annotated[int, Option(min=1, help="Trials in all, those of earlier calls included.")] = 20,
    agent: Annotated[str | None, Option(help="Tune this agent, and not the reasoner.")] = None,
    workers: opt.Workers = 1,
    cluster: opt.Cluster = None,
    columns: opt.Columns = None,
    names: opt.Names = None,
    negatives: opt.Negatives = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    seed: opt.Seed = None,
    device: opt.Device = None,
    config: opt.Preset = None,
    assignments: opt.Assignments = None,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Search for settings on validation facts. Repeat the command to resume."""
    settings = opt.checked_settings(assignments, config, agent=agent, seed=opt.one_seed(seed), device=device)
    dataset = opt.loaded(
        data,
        columns,
        names,
        skip_bad_rows,
        leave_out,
        negatives,
        text=text,
        numbers=numbers,
        **opt.queries(sql, sparql),
    )
    table = kgpath.tune(
        dataset,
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
    if as_json:
        output.print_json(output.records(table))
        return
    output.print_table(list(table.columns), (list(row.values()) for row in output.records(table)))
    output.print_heading(f"The best settings are in {out}. Give it to train as --config.")


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders of one run for each seed.")],
    out: Annotated[Path | None, Option(help="Write a .csv, .tsv, .xlsx, .json, .jsonl or .parquet file.")] = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Set runs' metrics side by side, with the spread over seeds."""
    from kgpath.api.comparing import opened_runs

    delivery = Delivery(out, overwrite, as_json, print_comparison, of_facts=False)
    delivery.send(kgpath.compare([delivery.of(run) for run in opened_runs(runs)]))


def export(
    run: opt.RunFolder,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="A table of each entity's name and vector.")] = None,
    splits: Annotated[Path | None, Option(metavar="FOLDER", help="The training, validation and test facts.")] = None,
    overwrite: opt.Overwrite = False,
    trust: opt.Trust = False,
    as_json: opt.Json = False,
) -> None:
    """Write a run's entity vectors and splits, for other programs."""
    opened = kgpath.open_run(run, trust=trust)
    written = [str(file) for file in opened.export(vectors=vectors, splits=splits, overwrite=overwrite)]
    if as_json:
        output.print_json({"files": written})
    else:
        notice(f"Wrote {', '.join(written)}.")


def print_comparison(table: "pd.DataFrame") -> None:
    """A column for each run. They are numbered, since names are long and must not be read as markup."""
    runs = {line["run"]: line for line in output.records(table)}
    for number, (name, line) in enumerate(runs.items(), 1):
        differing = "".join(f"; {key}={value}" for key, value in line["settings"].items())
        output.print_line(f"({number}) {name}: {line['seeds']} seed{'s' * (line['seeds'] > 1)}{differing}")
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for line in output.records(table):
        if line["metric"] in output.HEADLINE and line["metric"] != "link_map_clean":
            spread = "" if line["std"] is None else f" +/- {line['std']:.3f}"
            cells.setdefault((line["row"], output.HEADLINE[line["metric"]]), {})[line["run"]] = (
                f"{line['mean']:.3f}{spread}"
            )
    output.print_line()
    output.print_table(
        ["", "", *(f"({number + 1})" for number in range(len(runs)))],
        ([*key, *map(own.get, runs)] for key, own in cells.items()),
    )
