"""The commands that measure, train and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import printing
from kgpath.cli.output import OutputOptions
from kgpath.support.errors import FailedRelationsError
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.api.run import Run

_PATHS_SHOWN = 5
"""After training at most that many relations, as many paths of each are printed."""


def preview(data: opt.Data = None, *, reading: opt.ReadingOptions, output: OutputOptions) -> None:
    """Show how a graph is read, before anything is trained. --out writes every fact as read."""
    shown = kgpath.preview(data, out=output.out, overwrite=output.overwrite, **reading.arguments())
    if output.as_json:
        printing.print_json(shown)
    else:
        printing.print_preview(shown)
    if output.out:
        written = "every fact" if "dates" in shown else f"{shown['triples']:,} facts"  # repeats have a row each
        notice(f"Wrote {written} to {output.out}.")


def stats(data: opt.Data = None, *, reading: opt.ReadingOptions, as_json: opt.Json = False) -> None:
    """Count a graph, and show how well paths join each relation's facts."""
    from kgpath.api.stats import summary_of_dates

    dataset = reading.load(data)
    rows = printing.records(kgpath.stats(dataset))
    counts = {"entities": len(dataset.entities), "relations": len(dataset.relations), "triples": len(dataset.facts)}
    if as_json:
        dates = summary_of_dates(dataset)
        dated = {"dates": dates} if dates else {}
        printing.print_json(counts | dated | {"per_relation": {row.pop("relation"): row for row in rows}})
    else:
        printing.print_stats(dataset.name, counts, rows)


def pretrain(
    data: opt.Data = None,
    model: Annotated[
        list[str] | None,
        Option(help="transe, transd, conve, transh, transr or complex. Repeats. Default: the first three."),
    ] = None,
    seed: opt.Seeds = None,
    device: opt.Device = None,
    config: opt.Preset = None,
    assignments: opt.Assignments = None,
    *,
    reading: opt.ReadingOptions,
    as_json: opt.Json = False,
) -> None:
    """Train embeddings and cache them for `train`."""
    settings = opt.checked_settings(assignments, config, device=device)
    dataset = reading.load(data)
    options: dict[str, Any] = {"device": device, "config": config, "settings": settings}
    if model:
        options["models"] = model
    documents = []
    for number in _seeds(seed):
        rows = printing.records(kgpath.pretrain(dataset, seed=number, **options))
        if not as_json:
            lines = ([row["model"], row["valid_tail_mrr"], round(row["seconds"])] for row in rows)
            printing.print_table(["model", "validation tail MRR", "seconds to train"], lines)
        documents.append({"data": dataset.name, "models": {row.pop("model"): row for row in rows}})
    if as_json:
        printing.print_json(documents if len(documents) > 1 else documents[0])


def train(
    relation: Annotated[
        list[str] | None, Option(help="The relation to learn, or all. Repeats. Default: all, and no agent.")
    ] = None,
    data: opt.Data = None,
    forecast: Annotated[bool, Option("--forecast", help="Split dated facts by time, and learn to forecast.")] = False,
    agent: Annotated[
        str | None, Option(help="attnpath (the default for a --relation), deeppath, minerva, none or module:Class.")
    ] = None,
    reward: Annotated[
        str | None, Option(help="default (the agent's own: quality or arrival), divine, gail or module:Class.")
    ] = None,
    predictor: Annotated[
        list[str] | None,
        Option(metavar="module:Class", help="Add your own predictor, or a PyKEEN model, to the reasoner. Repeats."),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave out a member or a source of evidence. Repeats.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="The run's folder. Default: a new one under runs/.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a finished run.")] = False,
    workers: opt.Workers = 1,
    cluster: opt.Cluster = None,
    seed: opt.Seeds = None,
    device: opt.Device = None,
    config: opt.Preset = None,
    assignments: opt.Assignments = None,
    text_model: opt.TextModel = None,
    *,
    steering: opt.SteeringOptions,
    reading: opt.ReadingOptions,
    as_json: opt.Json = False,
) -> None:
    """Learn a graph's relations, score them and save the run. Repeat an interrupted command to resume it."""
    from kgpath.api.outputs import default_run_folder
    from kgpath.storage.workspace import check_destination

    options: dict[str, Any] = {
        "agent": agent,
        "reward": reward,
        "predictor": predictor,
        "without": without,
        "text_model": text_model,
        "device": device,
        **steering.arguments(),
    }
    settings = opt.checked_settings(assignments, config, **options)
    seeds = _seeds(seed)
    has_several_seeds = len(seeds) > 1
    if out and not has_several_seeds:
        check_destination(out, overwrite)
    dataset = kgpath.load(data, forecast=forecast, **reading.arguments())
    if out is None:
        out, overwrite = default_run_folder(dataset, relation or (), has_several_seeds, overwrite)
    options.update(config=config, settings=settings, out=out, overwrite=overwrite, workers=workers, cluster=cluster)
    try:
        if has_several_seeds:
            runs = kgpath.train_seeds(dataset, relation, seeds=seed or [], **options)
        else:
            runs = [kgpath.train(dataset, relation, seed=seeds[0], **options)]
    except FailedRelationsError as error:
        _print_trained(error.runs, out, as_json)
        raise
    _print_trained(runs, out, as_json)


def _print_trained(runs: list["Run"], out: Path, as_json: bool) -> None:
    from kgpath.api.presenting import has_found_paths

    run = runs[0]
    if as_json:
        printing.print_json([run.metrics for run in runs] if len(runs) > 1 else run.metrics)
    elif len(runs) > 1:
        printing.print_comparison(kgpath.compare(runs))
        printing.print_heading(f"Saved a run for each seed in {out}.")
    else:
        printing.print_metrics(run.metrics)
        if len(run.relations) <= _PATHS_SHOWN and has_found_paths(run):
            printing.print_paths(run.paths(top=_PATHS_SHOWN))
        printing.print_heading(f"Saved to {out} after {run.metrics['seconds']:.0f} s.")


def evaluate(
    run: opt.RunFolder, relation: opt.Relation = None, *, evidence: opt.EvidenceOptions, as_json: opt.Json = False
) -> None:
    """Score a saved run again, on its own test facts or on another graph's."""
    metrics = evidence.open(run).evaluate(relation=relation)
    if as_json:
        printing.print_json(metrics)
    else:
        printing.print_metrics(metrics)


def _seeds(given: list[int] | None) -> list[int | None]:
    """Each once. None leaves it to the settings."""
    return [*dict.fromkeys(given)] if given else [None]


COMMANDS = (preview, stats, pretrain, train, evaluate)
