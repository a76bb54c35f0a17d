"""The commands that measure, train and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli.experimenting import print_comparison
from kgpath.cli.output import (
    print_heading,
    print_json,
    print_line,
    print_metrics,
    print_paths,
    print_preview,
    print_table,
    records,
)
from kgpath.support.errors import FailedRelationsError
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.api.run import Run

_PATHS_SHOWN = 5


def preview(
    data: opt.Data = None,
    columns: opt.Columns = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    names: opt.Names = None,
    negatives: opt.Negatives = None,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    read_as: opt.ReadAs = None,
    out: opt.Output = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Show how a graph is read, before anything is trained. --out writes every fact as read."""
    reading: dict[str, Any] = {"columns": columns, "names": names, "negatives": negatives, "text": text}
    reading |= {"numbers": numbers, "skip_bad_rows": skip_bad_rows, "leave_out": leave_out or ()}
    shown = kgpath.preview(data, out=out, overwrite=overwrite, **reading, **opt.queries(sql, sparql))
    (print_json if as_json else print_preview)(shown)
    if out:
        notice(f"Wrote {shown['triples']:,} facts to {out}.")


def stats(
    data: opt.Data = None,
    columns: opt.Columns = None,
    names: opt.Names = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Count a graph, and show which relations can be learned."""
    dataset = opt.loaded(data, columns, names, skip_bad_rows, leave_out, **opt.queries(sql, sparql))
    rows = records(kgpath.stats(dataset))
    counts = {
        "entities": len(dataset.entities),
        "relations": len(dataset.relations),
        "triples": len(dataset.facts),
    }
    if as_json:
        print_json(counts | {"per_relation": {row.pop("relation"): row for row in rows}})
        return
    print_line(f"{dataset.name}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    lines = ((row | {"learnable": "yes" if row["learnable"] else "no"}).values() for row in rows)
    print_table(["relation", "triples", "MSR", "MRR", "connected", "learnable"], map(list, lines))


def pretrain(
    data: opt.Data = None,
    model: Annotated[
        list[str] | None,
        Option(help="transe, transd, conve, transh, transr or complex. Repeats. Default: the first three."),
    ] = None,
    columns: opt.Columns = None,
    names: opt.Names = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    negatives: opt.Negatives = None,
    seed: opt.Seeds = None,
    device: opt.Device = None,
    config: opt.Preset = None,
    assignments: opt.Assignments = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Train embeddings and cache them for `train`."""
    settings = opt.checked_settings(assignments, config, device=device)
    dataset, documents = (
        opt.loaded(data, columns, names, skip_bad_rows, leave_out, negatives, **opt.queries(sql, sparql)),
        [],
    )
    for one in _seeds(seed):
        models = [model] if model else []
        rows = records(kgpath.pretrain(dataset, *models, seed=one, device=device, config=config, settings=settings))
        if not as_json:
            lines = ([row["model"], row["valid_tail_mrr"], round(row["seconds"])] for row in rows)
            print_table(["model", "validation tail MRR", "seconds to train"], lines)
        documents.append({"data": dataset.name, "models": {row.pop("model"): row for row in rows}})
    if as_json:
        print_json(documents if len(documents) > 1 else documents[0])


def train(
    relation: Annotated[
        list[str] | None, Option(help="The relation to learn, or all. Repeats. Default: all, and no agent.")
    ] = None,
    data: opt.Data = None,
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
        list[str] | None, Option(metavar="PART", help="Leave out a member or a source of evidence. Repeats.")
    ] = None,
    avoid: opt.Avoid = None,
    through: opt.Through = None,
    follow: opt.Follow = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="The run's folder. Default: a new one under runs/.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a finished run.")] = False,
    workers: opt.Workers = 1,
    cluster: opt.Cluster = None,
    columns: opt.Columns = None,
    names: opt.Names = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    negatives: opt.Negatives = None,
    seed: opt.Seeds = None,
    device: opt.Device = None,
    config: opt.Preset = None,
    assignments: opt.Assignments = None,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    text_model: opt.TextModel = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Learn a graph's relations, score them and save the run. Repeat an interrupted command to resume it."""
    from kgpath.storage.default_folder import default_folder, is_taken
    from kgpath.storage.workspace import check_destination

    named: dict[str, Any] = {"agent": agent, "reward": reward, "predictor": predictor, "without": without}
    named |= {"avoid": avoid, "through": through, "follow": follow, "text_model": text_model, "device": device}
    settings, seeds = opt.checked_settings(assignments, config, **named), _seeds(seed)
    several = len(seeds) > 1
    if out and not several:
        check_destination(out, overwrite)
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
    if out is None:
        out = default_folder(dataset, relation or (), seeds=several, reuse=overwrite or several)
        overwrite = overwrite and is_taken(out)  # another command may fill a free folder first
    chosen: dict[str, Any] = named | {"config": config, "settings": settings, "workers": workers, "cluster": cluster}
    chosen |= {"out": out, "overwrite": overwrite}
    try:
        if several:
            runs = kgpath.train_seeds(dataset, relation, seeds=seed or [], **chosen)
        else:
            runs = [kgpath.train(dataset, relation, seed=seeds[0], **chosen)]
    except FailedRelationsError as error:
        _print_trained(error.runs, out, as_json)
        raise
    _print_trained(runs, out, as_json)


def _print_trained(runs: list["Run"], out: Path, as_json: bool) -> None:
    from kgpath.api.run import stored_run

    run = runs[0]
    if as_json:
        print_json([run.metrics for run in runs] if len(runs) > 1 else run.metrics)
    elif len(runs) > 1:
        print_comparison(kgpath.compare(runs))
        print_heading(f"Saved a run for each seed in {out}.")
    else:
        print_metrics(run.metrics)
        stored = stored_run(run)
        # Paths that training did not find would have to be mined, which a fast training should not wait for.
        if len(run.relations) <= _PATHS_SHOWN and any(stored.model(relation).found for relation in stored.relations):
            print_paths(run.paths(top=_PATHS_SHOWN))
        print_heading(f"Saved to {out} after {run.metrics['seconds']:.0f} s.")


def evaluate(
    run: opt.RunFolder,
    relation: opt.Relation = None,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    trust: opt.Trust = False,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Score a saved run again, on its own test facts or on another graph's."""
    metrics = opt.opened(run, trust, graph, graph_columns, add=add, remove=remove, text=text, numbers=numbers).evaluate(
        relation=relation
    )
    (print_json if as_json else print_metrics)(metrics)


def _seeds(given: list[int] | None) -> list[int | None]:
    """Each once. None leaves it to the settings."""
    return [*dict.fromkeys(given)] if given else [None]
