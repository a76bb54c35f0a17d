"""The commands that work on a whole graph: what it lacks, what it has wrong, and how two entities relate."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kgpath.cli import options as opt
from kgpath.cli import printing
from kgpath.cli.asking import Where
from kgpath.cli.output import OutputOptions

if TYPE_CHECKING:
    from kgpath.api.run import Run

RunOrGraph = Annotated[
    str, Argument(metavar="RUN_OR_GRAPH", help="A run; or a graph, as for --data, to train on first.")
]
Relations = Annotated[list[str] | None, Option(help="A relation to cover. Repeats. Default: all.")]


@dataclass(frozen=True)
class QuickTrainingOptions:
    """For a command that is given a graph in place of a run."""

    save: Annotated[
        Path | None, Option(metavar="RUN", help="Where a graph's run goes. Default: a new folder under runs/.")
    ] = None
    seed: opt.Seed = None
    config: Annotated[
        str | None,
        Option(metavar="NAME_OR_FILE", help="For training on a graph. Default: instant, unless it is large."),
    ] = None
    assignments: opt.Assignments = None
    text_model: opt.TextModel = None

    def arguments(self) -> dict[str, Any]:
        """As `kgpath.complete` takes them."""
        return {
            "save": self.save,
            "seed": opt.one_seed(self.seed),
            "config": self.config,
            "settings": opt.checked_settings(self.assignments, self.config, agent="none") or None,
            "text_model": self.text_model,
        }


def complete(
    source: RunOrGraph,
    top: Annotated[int | None, Option(min=1, help="Facts to list. Default: 100, or all of --min-probability.")] = None,
    min_probability: Annotated[float | None, Option(min=0, max=1, help="List no fact that is less likely.")] = None,
    relation: Relations = None,
    per_relation: Annotated[int | None, Option(min=1, help="The most facts of one relation.")] = None,
    no_mirrors: Annotated[bool, Option("--no-mirrors", help="Leave out facts that mirror a stored one.")] = False,
    among: opt.Among = None,
    where: Where = None,
    cluster: opt.Cluster = None,
    *,
    steering: opt.SteeringOptions,
    evidence: opt.EvidenceOptions,
    reading: opt.ReadingOptions,
    training: QuickTrainingOptions,
    output: OutputOptions,
) -> None:
    """List the likeliest missing facts of a whole graph, with the paths behind them."""
    output.check([source, among, *evidence.files, *reading.files])
    asking = {"among": among, "where": where, "cluster": cluster}
    run = _run_for(source, relation, evidence, reading, training, output, **asking, **steering.arguments())
    table = run.complete(
        top=top,
        min_probability=min_probability,
        relation=relation,
        per_relation=per_relation,
        mirrors=not no_mirrors,
        among=among,
        where=where,
        cluster=cluster,
    )
    output.send(run, table, printing.print_predictions)


def audit(
    source: RunOrGraph,
    top: Annotated[int, Option(min=1, help="Facts to list.")] = 100,
    relation: Relations = None,
    where: Where = None,
    cluster: opt.Cluster = None,
    *,
    evidence: opt.EvidenceOptions,
    reading: opt.ReadingOptions,
    training: QuickTrainingOptions,
    output: OutputOptions,
) -> None:
    """List the stored facts that the rest of the graph speaks against, and what it would believe instead."""
    output.check([source, *evidence.files, *reading.files])
    run = _run_for(source, relation, evidence, reading, training, output, where=where, cluster=cluster)
    output.send(run, run.audit(top=top, relation=relation, where=where, cluster=cluster), printing.print_audit)


def relate(
    run: opt.RunFolder,
    head: str,
    tail: str,
    top: Annotated[int, Option(min=1, help="Facts to list.")] = 5,
    *,
    evidence: opt.EvidenceOptions,
    output: OutputOptions,
) -> None:
    """Rank the relations that could join two entities, either way round."""
    output.check(evidence.files)
    opened = evidence.open(run)
    output.check_against(opened)
    output.send(opened, opened.relate(head, tail, top=top), printing.print_predictions)


def _run_for(
    source: str,
    relation: list[str] | None,
    evidence: opt.EvidenceOptions,
    reading: opt.ReadingOptions,
    training: QuickTrainingOptions,
    output: OutputOptions,
    **asking: Any,
) -> "Run":
    """The run that `source` is or gives, with the evidence that it was not trained on."""
    from kgpath.api.curating import is_trained, run_for

    if not is_trained(source):
        output.check_against(None)  # its run comes too late to be waited for
    options = reading.arguments() | training.arguments() | evidence.changes() | asking | {"trust": evidence.trust}
    run, rest = run_for(source, relation, options)
    further_evidence = {name: value for name, value in rest.items() if name not in ("among", "where", "cluster")}
    run = run.on(evidence.other_graph(run), **further_evidence)
    output.check_against(run)
    return run


COMMANDS = (complete, audit, relate)
