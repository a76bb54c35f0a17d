"""The command that makes the papers' tables again."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli.printing import print_json
from kgpath.support.messages import notice

_TABLES = "attnpath-2 to attnpath-5, divine-2 to divine-5, attnpath-figure-2, divine-figure-2, or overall."


def reproduce(
    table: Annotated[str, Argument(help=_TABLES)],
    data: Annotated[list[str] | None, Option(help="Cover only this data set. Repeats.")] = None,
    seed: Annotated[list[int] | None, Option(help="Default: 0. Repeat it for a mean and a spread.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for tables and runs.")] = Path("reproduction"),
    no_train: Annotated[bool, Option("--no-train", help="Mark what the folder lacks as not run.")] = False,
    papers_settings: Annotated[
        bool, Option("--papers-settings", help="Train the agents with their papers' settings. Use another --out.")
    ] = False,
    workers: opt.Workers = 1,
    cluster: opt.Cluster = None,
    device: opt.Device = None,
    config: Annotated[str | None, Option(metavar="FILE", help="A YAML file of settings for every method.")] = None,
    assignments: opt.Assignments = None,
    as_json: opt.Json = False,
) -> None:
    """Make a table of the papers, beside the published figures. Repeat an interrupted command to resume it."""
    from kgpath.papers.markdown import markdown

    made = kgpath.reproduce(
        table,
        data=data,
        seed=seed or 0,
        out=out,
        train=not no_train,
        device=device,
        config=config,
        settings=opt.checked_settings(assignments, config),
        workers=workers,
        cluster=cluster,
        papers_settings=papers_settings,
    )
    if as_json:
        print_json(made)
    else:
        print(markdown(made), end="")
    notice(f"Wrote {out / table}.md and .json.")


COMMANDS = (reproduce,)
