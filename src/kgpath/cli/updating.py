"""The command that keeps a run current."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli.printing import print_heading, print_json, print_line, print_table

_COUNTS = {
    "new_entities": ("new entity", "new entities"),
    "new_relations": ("new relation", "new relations"),
    "new_false": ("fact marked as false", "facts marked as false"),
    "merged": ("name merged", "names merged"),
    "parted": ("name no longer merged", "names no longer merged"),
    "decisions": ("new decision", "new decisions"),
    "new_dates": ("new or corrected date", "new or corrected dates"),
    "ended": ("fact has ended", "facts have ended"),
}
_METRICS = {"mrr": "MRR", "tail_mrr": "tail MRR", "tail_hits@10": "hits@10", "head_mrr": "head MRR"}


def update(
    run: opt.RunFolder,
    data: Annotated[
        str | None, Option(help="The graph as it is now, and the run's source from now on. Default: its source.")
    ] = None,
    add: Annotated[Path | None, Option(metavar="FILE", help="Facts to add, for good.")] = None,
    remove: Annotated[Path | None, Option(metavar="FILE", help="Facts to take out, for good.")] = None,
    reviews: Annotated[
        Path | None, Option(metavar="FILE", help="The review page's decisions. Default: RUN.reviews.sqlite.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="A folder for the new run. Default: RUN itself.")] = None,
    full: Annotated[bool, Option("--full", help="Train from nothing, with the same split and decisions.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Allow losing most of the facts, or replacing a run at --out.")
    ] = False,
    trust: Annotated[
        bool, Option("--trust", help="Allow the run's stored query, its endpoint and its custom classes.")
    ] = False,
    workers: opt.Workers = 1,
    cluster: opt.Cluster = None,
    as_json: opt.Json = False,
    *,
    reading: opt.ReadingOptions,
) -> None:
    """Bring a run up to date with its source and the review page's decisions. Every fact keeps its split."""
    report = kgpath.update(
        run,
        data=data,
        add=add,
        remove=remove,
        reviews=reviews,
        out=out,
        full=full,
        overwrite=overwrite,
        trust=trust,
        workers=workers,
        cluster=cluster,
        **reading.arguments(),
    )
    if as_json:
        print_json(report)
    else:
        print_update(report)


def print_update(report: Mapping[str, Any]) -> None:
    """What changed, how well the old run foresaw it, and how the two runs compare."""
    if report["changed"]:
        print_line(
            f"Updated {report['run']} in {report['seconds']:.0f} s. "
            f"It has {report['facts']:,} facts: {report['added']:,} added and {report['removed']:,} removed."
        )
    else:
        print_line(f"Nothing has changed, so {report['run']} is up to date.")
    counts = [f"{report[key]:,} {words[report[key] > 1]}" for key, words in _COUNTS.items() if report.get(key)]
    if counts:
        print_line(f"Also: {', '.join(counts)}.")
    if "present" in report:
        print_line(f"Its present is {report['present']}.")
    if report["asked"]:
        sample = "" if report["asked"] == report["askable"] else f" drawn from the {report['askable']:,}"
        print_heading(
            f"Confirmed: {report['confirmed']:,} of {report['asked']:,}{sample} new facts that the old run could be "
            "asked about were among its first ten answers."
        )
    if report["metrics"]:
        _print_metrics(report["metrics"])
    if report["due"]:
        print_heading(f"{report['due']} A full training is due: kgpath update {shlex.quote(report['run'])} --full")


def _print_metrics(metrics: Mapping[str, Any]) -> None:
    sample = "" if metrics["scored"] == metrics["shared"] else f" of {metrics['shared']:,}"
    split = "test" if metrics["split"] == "test" else "validation"
    print_heading(f"On the same {metrics['scored']:,}{sample} {split} facts")
    print_table(["", *_METRICS.values()], ([run, *map(metrics[run].get, _METRICS)] for run in ("before", "after")))


COMMANDS = (update,)
