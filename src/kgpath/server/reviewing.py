"""The routes of the page: entities, facts with their drawings, and decisions."""

import threading
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from kgpath.answering.export.downloads import Download, downloaded_table
from kgpath.io.export import table_bytes
from kgpath.server import schemas
from kgpath.server.served import Served
from kgpath.server.work import Threads
from kgpath.storage.pair_decisions import Of
from kgpath.storage.review_file import Reviews
from kgpath.viz import plot_explanation, plot_flow
from kgpath.viz.sheet import encoded

_WALKS = 6
"""How many the page lists for a fact."""

_DRAWING = threading.Lock()
"""Matplotlib's fonts are shared by all figures."""


def browsing_routes(reviews: Reviews, threads: Threads) -> APIRouter:
    """They serve the page alone, and may change with it."""
    router = APIRouter(prefix="/api/page", include_in_schema=False)

    @router.get("/run")
    async def summary(served: Served) -> Response:
        return await threads.answer(lambda: served.browser().summary())

    @router.get("/search")
    async def search(served: Served, text: str, top: schemas.Top = 30) -> Response:
        return await threads.answer(lambda: served.browser().search(text, top))

    @router.get("/entity")
    async def entity(
        served: Served, name: str, top: schemas.Top = 50, skip: Annotated[int, Query(ge=0)] = 0
    ) -> Response:
        return await threads.answer(lambda: served.browser().entity(name, top, skip))

    @router.get("/doubtful")
    async def doubtful(served: Served, asked: Annotated[schemas.ListArguments, Query()]) -> Response:
        current = await threads.result(served.browser)
        work = partial(current.doubtful, **asked.for_run())
        return await served.lists.listed((current, asked.model_dump_json()), work)

    @router.get("/duplicates")
    async def duplicates(served: Served, of: Of = "entities", top: schemas.Top = 100, ranked: int = 0) -> Response:
        """The list stays as it is, whatever is decided, until it is asked for with another `ranked`."""
        current = await threads.result(served.browser)
        work = partial(current.duplicates, of, top, reviews.path)
        return await served.lists.listed((current, of, top, ranked), work)

    @router.get("/fact")
    async def fact(served: Served, asked: Annotated[schemas.FactArguments, Query()]) -> Response:
        return await threads.answer(lambda: served.browser().fact(**asked.model_dump(), top=_WALKS))

    @router.get("/drawing/{kind}")
    async def drawing(
        served: Served, kind: Literal["paths", "flow"], asked: Annotated[schemas.FactArguments, Query()]
    ) -> Response:
        def drawn() -> bytes:
            with _DRAWING:
                if kind == "flow":
                    return encoded(plot_flow(served.run, asked.head, relation=asked.relation), "svg")
                return encoded(plot_explanation(served.run.explain(**asked.model_dump())), "svg")

        return Response(await threads.result(drawn), media_type="image/svg+xml")

    return router


def decision_routes() -> APIRouter:
    router = APIRouter(prefix="/api/decisions", tags=["review"], responses=schemas.ERRORS)

    @router.get("")
    def standing(served: Served) -> list[dict[str, str]]:
        """The facts that are accepted or rejected, the latest first."""
        return served.browser().named(served.decisions.standing())

    @router.post("")
    def decide(served: Served, asked: schemas.DecisionArguments) -> dict[str, str | None]:
        """The decision is on disk when this answers. The status is 409 if someone else has decided meanwhile."""
        fact = asked.head, asked.relation, asked.tail
        decisions = served.decisions
        # A decision may be taken back even if its relation is left out of this run.
        keys = fact if decisions.verdict(fact) else served.browser().ids(*fact)
        decisions.decide(keys, asked.decision, asked.replaces)
        return {"decision": asked.decision}

    @router.get("/pairs")
    def standing_pairs(served: Served) -> list[dict[str, Any]]:
        """The pairs of duplicates that are accepted or rejected, the latest first."""
        decisions = served.decisions
        return [
            decisions.named(decision.pair) | {"decision": decision.verdict, "time": decision.time}
            for decision in decisions.standing_pairs()
        ]

    @router.post("/pairs")
    def decide_pair(served: Served, asked: schemas.PairDecisionArguments) -> dict[str, str | None]:
        """As for a fact. The status is 400 if accepted pairs would then join a rejected one."""
        pair = served.browser().pair(asked.first, asked.second, asked.of, asked.inverse)
        served.decisions.decide_pair(pair, asked.decision, asked.replaces)
        return {"decision": asked.decision}

    @router.get("/{which}.{kind}")
    def download(served: Served, which: Download, kind: Literal["jsonl", "xlsx", "csv"]) -> Response:
        """`graph` is the run's facts with the accepted ones, and without the rejected ones. `merges` is for --merge."""
        data = served.browser().data
        content = table_bytes(downloaded_table(data, served.decisions_on(data), which), f".{kind}")
        headers = {"Content-Disposition": f'attachment; filename="{which}.{kind}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router
