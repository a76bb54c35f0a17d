"""The routes of the page: entities, and facts with their drawings."""

import threading
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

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
