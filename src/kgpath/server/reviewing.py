"""The routes that serve the page alone, and may change with it: lists as they grow, and facts with their drawings."""

import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field, create_model

from kgpath.api.browsing import with_findings
from kgpath.server import schemas
from kgpath.server.asking import Endpoint, by_query, taking
from kgpath.server.questions import QUESTIONS, Answerer, Question, always
from kgpath.server.served import HeldRun, Served
from kgpath.server.updating import why_not_updatable
from kgpath.storage.pair_decisions import Of
from kgpath.viz import plot_explanation, plot_flow
from kgpath.viz.sheet import encoded

Rows = list[dict[str, Any]]

_WALKS = 6
"""How many the page lists for a fact."""

_WAIT_SECONDS = 1.0
"""A request for a list's next rows is answered after this long, with its progress alone."""

_DRAWING = threading.Lock()
"""Matplotlib's fonts are shared by all figures."""


class RankingArguments(schemas.RouteArguments):
    of: Of = "entities"
    top: schemas.Top = 100
    ranked: int = Field(0, description="The list stays as it is, whatever is decided, until this is another number.")


def undecided_duplicates(held: HeldRun, asked: RankingArguments) -> Rows:
    return held.browser().duplicates(asked.of, asked.top, held.reviews)


def constraints_by_id(held: HeldRun, asked: schemas.ConstraintsArguments) -> Rows:
    return held.browser().constraints(**asked.model_dump())


_LISTS: dict[str, tuple[Question, Callable[[Rows], Rows]]] = {
    "missing": (QUESTIONS["complete"], list),
    "doubtful": (QUESTIONS["audit"], with_findings),
    "duplicates": (Question(undecided_duplicates, is_list=always), list),
    "constraints": (Question(constraints_by_id, is_list=always), list),
    "forecast": (QUESTIONS["forecast"], list),
}
"""Each view's question, and what gives its rows the form that the page shows."""


def routes(answerer: Answerer) -> APIRouter:
    router = APIRouter(prefix="/api/page", include_in_schema=False)
    threads = answerer.threads
    router.add_api_route("/entities", by_query(answerer, QUESTIONS["search"]))
    router.add_api_route("/entity", by_query(answerer, QUESTIONS["entity"]))
    for view, (question, shown) in _LISTS.items():
        router.add_api_route(f"/lists/{view}", _as_it_grows(answerer, question, shown))

    @router.get("/run")
    async def summary(served: Served) -> Response:
        def summarized() -> dict[str, Any]:
            browser = served.browser()
            return browser.summary() | {"version": browser.version, "updatable": why_not_updatable(served.run)}

        return await threads.answer(summarized)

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
                    return encoded(plot_flow(served.run, asked.head, asked.tail, relation=asked.relation), "svg")
                return encoded(plot_explanation(served.run.explain(**asked.model_dump())), "svg")

        return Response(await threads.result(drawn), media_type="image/svg+xml")

    return router


def _as_it_grows(answerer: Answerer, question: Question, shown: Callable[[Rows], Rows]) -> Endpoint:
    """Gives all of a list's `rows` so far, as soon as their `version` is another than `after`; or else null."""

    async def endpoint(served: Served, asked: Any) -> Response:
        arguments = question.takes(**asked.model_dump(exclude={"after"}))
        growing = await answerer.growing(served, question, arguments)
        answer, is_done, version = await growing.after(asked.after, _WAIT_SECONDS)
        progress = growing.progress._asdict() if growing.progress and not is_done else None
        state = {"done": is_done, "version": version, "progress": progress, "notices": answer.notices}
        if version == asked.after:
            return JSONResponse(state | {"rows": None})
        return await answerer.threads.result(lambda: JSONResponse(state | {"rows": shown(answer.content)}))

    return taking(create_model("Arguments", __base__=question.takes, after=(str | None, None)), endpoint)
