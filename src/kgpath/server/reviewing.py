"""The routes of the page: entities, facts with their drawings, and decisions."""

import threading
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from kgpath.answering.export.downloads import Download, downloaded_table
from kgpath.api.browsing import browsers
from kgpath.api.run import Run, stored_run
from kgpath.io.export import table_bytes
from kgpath.server import schemas
from kgpath.server.work import Threads
from kgpath.storage.folder import MANIFEST
from kgpath.storage.pair_decisions import Of
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions
from kgpath.viz import plot_explanation, plot_flow
from kgpath.viz.sheet import encoded

_WALKS = 6
"""How many the page lists for a fact."""

_DRAWING = threading.Lock()
"""Matplotlib's fonts are shared by all figures."""


def browsing_routes(run: Run, reviews: Reviews, threads: Threads) -> APIRouter:
    """They serve the page alone, and may change with it."""
    router = APIRouter(prefix="/api/page", include_in_schema=False)
    browser = browsers(run)

    @router.get("/run")
    async def summary() -> Response:
        return await threads.answer(lambda: browser().summary())

    @router.get("/search")
    async def search(text: str, top: schemas.Top = 30) -> Response:
        return await threads.answer(lambda: browser().search(text, top))

    @router.get("/entity")
    async def entity(name: str, top: schemas.Top = 50, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        return await threads.answer(lambda: browser().entity(name, top, skip))

    @router.get("/doubtful")
    async def doubtful(asked: Annotated[schemas.ListArguments, Query()]) -> Response:
        current = await threads.result(browser)
        return await threads.listed((current, asked.model_dump_json()), partial(current.doubtful, **asked.for_run()))

    @router.get("/duplicates")
    async def duplicates(of: Of = "entities", top: schemas.Top = 100, ranked: int = 0) -> Response:
        """The list stays as it is, whatever is decided, until it is asked for with another `ranked`."""
        current = await threads.result(browser)
        return await threads.listed((current, of, top, ranked), partial(current.duplicates, of, top, reviews.path))

    @router.get("/fact")
    async def fact(asked: Annotated[schemas.FactArguments, Query()]) -> Response:
        return await threads.answer(lambda: browser().fact(**asked.model_dump(), top=_WALKS))

    @router.get("/drawing/{kind}")
    async def drawing(kind: Literal["paths", "flow"], asked: Annotated[schemas.FactArguments, Query()]) -> Response:
        def drawn() -> bytes:
            with _DRAWING:
                if kind == "flow":
                    return encoded(plot_flow(run, asked.head, relation=asked.relation), "svg")
                return encoded(plot_explanation(run.explain(**asked.model_dump())), "svg")

        return Response(await threads.result(drawn), media_type="image/svg+xml")

    return router


def decision_routes(run: Run, reviews: Reviews) -> APIRouter:
    router = APIRouter(prefix="/api/decisions", tags=["review"], responses=schemas.ERRORS)
    browser = browsers(run)
    decisions_on = lru_cache(maxsize=1)(partial(Decisions, reviews))
    decisions_on(run.data).claim_since((stored_run(run).folder.path / MANIFEST).stat().st_mtime)

    @router.get("")
    def standing() -> list[dict[str, str]]:
        """The facts that are accepted or rejected, the latest first."""
        return browser().named(decisions_on(browser().data).standing())

    @router.post("")
    def decide(asked: schemas.DecisionArguments) -> dict[str, str | None]:
        """The decision is on disk when this answers. The status is 409 if someone else has decided meanwhile."""
        fact = asked.head, asked.relation, asked.tail
        decisions = decisions_on(browser().data)
        # A decision may be taken back even if its relation is left out of this run.
        decisions.decide(fact if decisions.verdict(fact) else browser().ids(*fact), asked.decision, asked.replaces)
        return {"decision": asked.decision}

    @router.get("/pairs")
    def standing_pairs() -> list[dict[str, Any]]:
        """The pairs of duplicates that are accepted or rejected, the latest first."""
        decisions = decisions_on(browser().data)
        return [
            decisions.named(decision.pair) | {"decision": decision.verdict, "time": decision.time}
            for decision in decisions.standing_pairs()
        ]

    @router.post("/pairs")
    def decide_pair(asked: schemas.PairDecisionArguments) -> dict[str, str | None]:
        """As for a fact. The status is 400 if accepted pairs would then join a rejected one."""
        pair = browser().pair(asked.first, asked.second, asked.of, asked.inverse)
        decisions_on(browser().data).decide_pair(pair, asked.decision, asked.replaces)
        return {"decision": asked.decision}

    @router.get("/{which}.{kind}")
    def download(which: Download, kind: Literal["jsonl", "xlsx", "csv"]) -> Response:
        """`graph` is the run's facts with the accepted ones, and without the rejected ones. `merges` is for --merge."""
        data = browser().data
        content = table_bytes(downloaded_table(data, decisions_on(data), which), f".{kind}")
        headers = {"Content-Disposition": f'attachment; filename="{which}.{kind}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router
