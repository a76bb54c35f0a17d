"""The routes of the page: entities, facts with their drawings, and decisions."""

import threading
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from kgpath.api.browsing import Browser
from kgpath.api.run import Run
from kgpath.server import schemas
from kgpath.server.work import Threads
from kgpath.storage.reviews import Reviews
from kgpath.support.export import table_bytes
from kgpath.viz import plot_explanation, plot_flow
from kgpath.viz.sheet import encoded

_WALKS = 6
_DRAWING = threading.Lock()
"""Matplotlib's fonts are shared by all figures."""


def browsing_routes(run: Run, threads: Threads) -> APIRouter:
    """They serve the page alone, and may change with it."""
    router, browser = APIRouter(prefix="/api/page", include_in_schema=False), Browser(run)

    @router.get("/run")
    async def summary() -> Response:
        return await threads.answer(browser.summary)

    @router.get("/search")
    async def search(text: str, top: schemas.Top = 30) -> Response:
        return await threads.answer(partial(browser.search, text, top))

    @router.get("/entity")
    async def entity(name: str, top: schemas.Top = 50, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        return await threads.answer(partial(browser.entity, name, top, skip))

    @router.get("/fact")
    async def fact(asked: Annotated[schemas.Fact, Query()]) -> Response:
        return await threads.answer(partial(browser.fact, **asked.model_dump(), top=_WALKS))

    @router.get("/drawing/{kind}")
    async def drawing(kind: Literal["paths", "flow"], asked: Annotated[schemas.Fact, Query()]) -> Response:
        def drawn() -> bytes:
            with _DRAWING:
                if kind == "flow":
                    return encoded(plot_flow(run, asked.head, relation=asked.relation), "svg")
                return encoded(plot_explanation(run.explain(**asked.model_dump(), asked="tail")), "svg")

        return Response(await threads.result(drawn), media_type="image/svg+xml")

    return router


def decision_routes(run: Run, reviews: Reviews) -> APIRouter:
    router, browser = APIRouter(prefix="/api/decisions", tags=["review"], responses=schemas.ERRORS), Browser(run)

    @router.get("")
    def standing() -> list[dict[str, str]]:
        """The facts that are accepted or rejected, the latest first."""
        return browser.named(reviews.standing())

    @router.post("")
    def decide(asked: schemas.Deciding) -> dict[str, str | None]:
        """The decision is on disk when this answers. The status is 409 if someone else has decided meanwhile."""
        fact = asked.head, asked.relation, asked.tail
        # A decision may be taken back even if this run lacks its names.
        reviews.decide(fact if reviews.verdict(fact) else browser.ids(*fact), asked.decision, asked.replaces)
        return {"decision": asked.decision}

    @router.get("/{which}.{kind}")
    def download(which: Literal["accepted", "rejected", "graph"], kind: Literal["jsonl", "xlsx", "csv"]) -> Response:
        """`graph` is the run's facts with the accepted ones, and without the rejected ones."""
        content = table_bytes(browser.reviewed(reviews.standing(), which), f".{kind}")
        headers = {"Content-Disposition": f'attachment; filename="{which}.{kind}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router
