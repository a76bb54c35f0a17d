"""The route of each question: it takes a command's arguments, and gives its JSON."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from kgpath.server import schemas
from kgpath.server.questions import QUESTIONS, Answerer, Question
from kgpath.server.served import Served
from kgpath.server.work import Answer

Endpoint = Callable[..., Awaitable[Response]]


def routes(answerer: Answerer) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["questions"], responses=schemas.ERRORS)
    for name, question in QUESTIONS.items():
        has_body = question.takes is schemas.ScoreArguments
        router.add_api_route(
            f"/{name}",
            _by_body(answerer, question) if has_body else by_query(answerer, question),
            methods=["POST" if has_body else "GET"],
            name=name,
            description=question.description,
            response_model=question.gives,
        )
    return router


def by_query(answerer: Answerer, question: Question) -> Endpoint:
    """Answers a question whose arguments are in the address."""

    async def endpoint(served: Served, asked: Any) -> Response:
        return await answerer.answer(served, question, asked, Answer.response)

    return taking(question.takes, endpoint)


def taking(arguments: type[schemas.RouteArguments], endpoint: Endpoint) -> Endpoint:
    """The endpoint, whose `asked` FastAPI now reads from the address by that model."""
    endpoint.__annotations__["asked"] = Annotated[arguments, Query()]
    return endpoint


def _by_body(answerer: Answerer, question: Question) -> Endpoint:
    async def endpoint(served: Served, asked: schemas.ScoreArguments | schemas.Pairs) -> Response:
        asked = asked if isinstance(asked, schemas.ScoreArguments) else schemas.ScoreArguments(pairs=asked)
        return await answerer.answer(served, question, asked, Answer.response)

    return endpoint
