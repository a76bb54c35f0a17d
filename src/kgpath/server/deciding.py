"""The routes by which reviewers decide on facts and on pairs, and take their decisions away."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from kgpath.answering.export.downloads import Download, downloaded_table
from kgpath.api.decision_rows import decision_rows
from kgpath.api.run import stored_run
from kgpath.io.export import table_bytes
from kgpath.numerics.arrays import stable_hash
from kgpath.server.schemas import ERRORS, MOST_ROWS, FactArguments, Name, RouteArguments
from kgpath.server.served import Served, ServedRun
from kgpath.storage.decision_log import Entry, Subject, agreeing, counting
from kgpath.storage.pair_decisions import Of, Pair, Verdict
from kgpath.storage.reviews import Choice, Position

Reviewer = Annotated[Name, Field(max_length=100)]
Step = Annotated[Name, Field(min_length=1, max_length=100)]
Number = Annotated[int, Field(ge=0, lt=2**63)]
"""SQLite has no larger one."""

Rows = list[dict[str, Any]]


class PairArguments(RouteArguments):
    first: Name = Field(description="The one to keep.")
    second: Name
    of: Of = "entities"
    inverse: bool = Field(False, description="Whether one relation is the other turned round.")


class DecisionArguments(RouteArguments):
    decision: Verdict | None = Field(description="Accepted means true, or that two are one. Null takes one back.")
    replaces: Verdict | int | None = Field(None, description="The decision that the reviewer saw, or its `number`.")
    reviewer: Reviewer = ""
    note: Name = Field("", max_length=2000)
    probability: float | None = Field(None, ge=0, le=1, description="The one that the reviewer saw.")


class FactDecisionArguments(DecisionArguments, FactArguments):
    was_stored: bool = Field(False, description="Whether the reviewer saw it as a fact of the graph.")
    instead_of: FactArguments | None = Field(None, description="The stored fact that this one repairs.")


class PairDecisionArguments(DecisionArguments, PairArguments):
    pass


class StepArguments(RouteArguments):
    step: Step
    decisions: list[FactDecisionArguments | PairDecisionArguments] = Field(min_length=1, max_length=MOST_ROWS)
    in_bulk: bool = False


class UndoArguments(RouteArguments):
    step: Step
    reviewer: Reviewer = ""


def decision_routes() -> APIRouter:
    router = APIRouter(prefix="/api/decisions", tags=["review"], responses=ERRORS)

    @router.get("")
    def standing(served: Served) -> Rows:
        """The facts that are accepted or rejected, the latest first."""
        return _rows(served, [entry for entry in _standing(served) if not isinstance(entry.subject, Pair)])

    @router.get("/pairs")
    def standing_pairs(served: Served) -> Rows:
        """The pairs of duplicates that are accepted or rejected, the latest first."""
        return _rows(served, [entry for entry in _standing(served) if isinstance(entry.subject, Pair)])

    @router.post("")
    def decide(served: Served, asked: FactDecisionArguments) -> dict[str, str | None]:
        """The decision is on disk when this answers. The status is 409 if another stands than the one it `replaces`."""
        served.decisions.take([_choice(served, asked)])
        return {"decision": asked.decision}

    @router.post("/pairs")
    def decide_pair(served: Served, asked: PairDecisionArguments) -> dict[str, str | None]:
        """As for a fact. The status is 400 if accepted pairs would then join a rejected one."""
        served.decisions.take([_choice(served, asked)])
        return {"decision": asked.decision}

    @router.get("/{which}.{kind}")
    def download(served: Served, which: Download, kind: Literal["jsonl", "xlsx", "csv"]) -> Response:
        """`graph` is the run's facts with the accepted ones, and without the rejected ones. `merges` is for --merge."""
        data = served.browser().data
        content = table_bytes(downloaded_table(data, served.decisions_on(data), which), f".{kind}")
        headers = {"Content-Disposition": f'attachment; filename="{which}.{kind}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router


def step_routes() -> APIRouter:
    """They serve the page alone, and may change with it. A request that is sent twice counts once."""
    router = APIRouter(prefix="/api/page", include_in_schema=False)

    @router.post("/step")
    def take(served: Served, asked: StepArguments) -> None:
        served.decisions.take([_choice(served, each, asked.step, asked.in_bulk) for each in asked.decisions])

    @router.post("/undo")
    def undo(served: Served, asked: UndoArguments) -> None:
        served.decisions.undo(asked.step, asked.reviewer)

    @router.post("/history")
    def history(served: Served, asked: FactArguments | PairArguments) -> Rows:
        return _rows(served, served.decisions.history(_subject(served, asked)))

    @router.get("/news")
    def news(served: Served, facts: Annotated[Number, Query()] = 0, pairs: Annotated[Number, Query()] = 0) -> Any:
        """How each subject stands that was decided on after that position, and the `position` to ask from next.

        A position holds while the `version` does. Unlike that, the `run` stays the same when the server restarts, and
        the `file` of decisions does through updates too. A row says who has `agreed` on its verdict, the latest first.
        """
        browser = served.browser()
        histories, position = served.decisions_on(browser.data).changed_since(Position(facts, pairs))
        entries = [counting(history) or Entry(history[-1].subject, None) for history in histories.values()]
        run = stable_hash(sorted(stored_run(served.run).folder.checksums.items()), browser.data.fingerprint)
        rows = _rows(served, entries)
        for row, history in zip(rows, histories.values(), strict=True):
            row["agreed"] = [
                {"step": entry.step, "reviewer": entry.reviewer, "note": entry.note} for entry in agreeing(history)
            ]
        marks = {"run": f"{run:x}", "file": f"{stable_hash(str(served.reviews)):x}", "version": browser.version}
        return marks | {"position": position._asdict(), "rows": rows}

    return router


def _standing(served: ServedRun) -> list[Entry]:
    """The latest first."""
    histories, _ = served.decisions.changed_since(Position())
    return list(filter(None, map(counting, reversed(histories.values()))))


def _rows(served: ServedRun, entries: list[Entry]) -> Rows:
    data = served.browser().data
    return decision_rows(entries, served.decisions_on(data), data)


def _subject(served: ServedRun, asked: FactArguments | PairArguments) -> Subject:
    """By its keys, from any of its names."""
    if isinstance(asked, PairArguments):
        return served.browser().pair(asked.first, asked.second, asked.of, asked.inverse)
    return _fact(served, asked)


def _fact(served: ServedRun, asked: FactArguments) -> tuple[str, str, str]:
    fact = asked.head, asked.relation, asked.tail
    # A decision may be changed even if this run has left its relation out, or has lost its entity.
    return fact if served.decisions.history(fact) else served.browser().ids(*fact)


def _choice(
    served: ServedRun,
    asked: FactDecisionArguments | PairDecisionArguments,
    step: str | None = None,
    in_bulk: bool = False,
) -> Choice:
    subject = _subject(served, asked)
    entry = Entry(subject, asked.decision, step, asked.reviewer, asked.note, asked.probability, in_bulk=in_bulk)
    if isinstance(asked, FactDecisionArguments):
        repaired = _fact(served, asked.instead_of) if asked.instead_of else None
        entry = entry._replace(was_stored=asked.was_stored, instead_of=repaired)
    return Choice(entry, asked.replaces)
