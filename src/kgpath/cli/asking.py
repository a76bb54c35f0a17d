"""The commands that put questions to a saved run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import printing
from kgpath.cli.output import OutputOptions
from kgpath.support.errors import InputError

TableColumns = Annotated[str | None, Option("--columns", help="The table's columns, by name or position.")]
Where = Annotated[
    str | None,
    Option(metavar="EXPRESSION", help="Keep only answers whose attributes satisfy this SQL, as in \"country = 'ES'\"."),
]

_PATHS_PRINTED = 20
"""For each relation, where the table is for a reader."""


def predict(
    run: opt.RunFolder,
    head: Annotated[str | None, Option(help="Rank tails for this head.")] = None,
    tail: Annotated[str | None, Option(help="Rank heads for this tail.")] = None,
    queries: Annotated[Path | None, Option(help="A table of heads, or of heads and tails with one left empty.")] = None,
    columns: TableColumns = None,
    relation: Annotated[str | None, Option(help="Which relation, or all, if the run holds several.")] = None,
    top: Annotated[int, Option(min=1, help="Answers for each query.")] = 10,
    among: opt.Among = None,
    kind: Annotated[str | None, Option("--type", metavar="KIND", help="Keep only answers of this entity type.")] = None,
    where: Where = None,
    include_known: Annotated[bool, Option("--include-known", help="Rank the graph's own answers too.")] = False,
    *,
    steering: opt.SteeringOptions,
    evidence: opt.EvidenceOptions,
    output: OutputOptions,
) -> None:
    """Rank new answers. With no query, list the likeliest missing facts."""
    output.check([queries, among, *evidence.files])
    opened = evidence.open(run, steering)
    output.check_against(opened)
    table = opened.predict(
        head,
        tail,
        relation=relation,
        top=top,
        type=kind,
        include_known=include_known,
        queries=queries,
        columns=columns,
        among=among,
        where=where,
    )
    output.send(opened, table, printing.print_predictions)


def explain(
    run: opt.RunFolder,
    head: str,
    tail: str,
    relation: opt.Relation = None,
    top: Annotated[int, Option(min=1, help="Paths and rules to print. JSON has them all.")] = 8,
    *,
    steering: opt.SteeringOptions,
    evidence: opt.EvidenceOptions,
    as_json: opt.Json = False,
) -> None:
    """Show the paths behind a fact, and what each adds to its score."""
    opened = evidence.open(run, steering)
    explanation = opened.explain(head, tail, relation=relation).to_dict()
    if as_json:
        printing.print_json(explanation)
    else:
        from kgpath.api.presenting import probability_meaning

        printing.print_explanation(explanation, top)
        printing.print_heading(probability_meaning(opened, explanation["relation"]))


def score(
    run: opt.RunFolder,
    pairs: Annotated[Path, Argument(help="A table of head and tail, or of head, relation and tail.")],
    columns: TableColumns = None,
    relation: opt.Relation = None,
    where: Where = None,
    *,
    steering: opt.SteeringOptions,
    evidence: opt.EvidenceOptions,
    output: OutputOptions,
) -> None:
    """Give each pair in a table its score and probability."""
    output.check([pairs, *evidence.files])
    opened = evidence.open(run, steering)
    output.check_against(opened)
    output.send(opened, opened.score(pairs, relation=relation, columns=columns, where=where), printing.print_scores)


def paths(
    run: opt.RunFolder,
    relation: opt.Relation = None,
    top: Annotated[
        int | None,
        Option(min=1, help=f"Paths for each relation. Default: {_PATHS_PRINTED} in a printed table, else all."),
    ] = None,
    rule_format: Annotated[str | None, Option("--format", help="Print rules as anyburl, sparql or cypher.")] = None,
    *,
    output: OutputOptions,
) -> None:
    """List relation paths with their frequency, their confidence and who found them."""
    if rule_format is None:
        output.check(of_facts=False)
    elif output.as_json:
        raise InputError("--format prints rules as text, and --json prints JSON. Choose one.")
    opened = kgpath.open_run(run)
    output.check_against(opened)
    if rule_format is None:
        if top is None and not (output.out or output.as_json):
            top = _PATHS_PRINTED
        output.send(opened, opened.paths(relation=relation, top=top), printing.print_paths)
        return
    rules = opened.export_rules(rule_format, relation=relation, top=top)
    if output.out:
        from kgpath.api.outputs import write_text

        write_text(output.out, rules)
    else:
        print(rules, end="")


COMMANDS = (predict, explain, score, paths)
