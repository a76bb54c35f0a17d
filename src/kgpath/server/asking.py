"""The routes that are commands: each takes a command's arguments, and gives its JSON."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Query, Response

from kgpath.api.presenting import predicted_rows
from kgpath.api.run import Run, current_run
from kgpath.server import schemas
from kgpath.server.work import Threads


def routes(run: Run, threads: Threads) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["commands"], responses=schemas.ERRORS)

    async def listed(command: str, asked: schemas.Question, work: Callable[[], Any]) -> Response:
        """A list is kept for as long as the run's source files stay as they are."""
        stored = await threads.result(partial(current_run, run))
        return await threads.listed((command, asked.model_dump_json(), stored), work)

    @router.get("/predict", response_model=list[schemas.Prediction])
    async def predict(asked: Annotated[schemas.Predict, Query()]) -> Response:
        """Rank new answers. With no head and no tail, list the likeliest missing facts."""
        work = partial(predicted_rows, run, **asked.model_dump(exclude={"among"}), among=asked.among or None)
        if asked.head is None and asked.tail is None:
            return await listed("predict", asked, work)
        return await threads.answer(work)

    @router.get("/explain", response_model=schemas.Explanation)
    async def explain(asked: Annotated[schemas.Explain, Query()]) -> Response:
        """Take a fact's score apart."""
        return await threads.answer(lambda: run.explain(**asked.model_dump()).to_dict())

    @router.get("/relate", response_model=list[schemas.Prediction])
    async def relate(asked: Annotated[schemas.Relate, Query()]) -> Response:
        """Rank the relations that could join two entities, either way round."""
        return await threads.answer(partial(run.relate, **asked.model_dump()))

    @router.get("/attention", response_model=list[schemas.Neighbour])
    async def attention(asked: Annotated[schemas.Attention, Query()]) -> Response:
        """List an entity's neighbours by the attention that is paid to them."""
        return await threads.answer(lambda: run.attention(**asked.model_dump(exclude={"top"}))[: asked.top])

    @router.post("/score", response_model=list[schemas.Scored])
    async def score(asked: schemas.Score | schemas.Pairs) -> Response:
        """Score pairs. Each answer has its pair's `line`, from 1, and a pair with an unknown name is left out."""
        asked = asked if isinstance(asked, schemas.Score) else schemas.Score(pairs=asked)
        rows = [
            (one.head, one.relation, one.tail)
            if isinstance(one, schemas.Pair)
            else (one[0], "".join(one[1:-1]), one[-1])
            for one in asked.pairs
        ]
        table = pd.DataFrame(rows, columns=["head", "relation", "tail"])
        return await threads.answer(partial(run.score, table, **asked.model_dump(exclude={"pairs"})))

    @router.get("/complete", response_model=list[schemas.Prediction])
    async def complete(asked: Annotated[schemas.Completion, Query()]) -> Response:
        """The likeliest missing facts of the whole graph. The first call may take minutes."""
        return await listed("complete", asked, partial(run.complete, **asked.model_dump()))

    @router.get("/audit", response_model=list[schemas.Doubt])
    async def audit(asked: Annotated[schemas.Listing, Query()]) -> Response:
        """The stored facts in most doubt. The first call may take minutes."""
        return await listed("audit", asked, partial(run.audit, **asked.model_dump()))

    return router
