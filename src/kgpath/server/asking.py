"""The routes that are commands: each takes a command's arguments, and gives its JSON."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Query, Response

from kgpath.api.presenting import predicted_rows
from kgpath.api.run import current_run
from kgpath.server import schemas
from kgpath.server.served import Served, ServedRun
from kgpath.server.work import Threads
from kgpath.storage.review_file import Reviews


def routes(reviews: Reviews, threads: Threads) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["commands"], responses=schemas.ERRORS)

    async def listed(
        served: ServedRun, key: Hashable, asked: schemas.RouteArguments, work: Callable[[], Any]
    ) -> Response:
        """A list is kept for as long as the run's source files stay as they are."""
        stored = await threads.result(partial(current_run, served.run))
        return await served.lists.listed((key, asked.model_dump_json(), stored), work)

    @router.get("/predict", response_model=list[schemas.PredictionRow])
    async def predict(served: Served, asked: Annotated[schemas.PredictArguments, Query()]) -> Response:
        """Rank new answers. With no head and no tail, list the likeliest missing facts."""
        work = partial(predicted_rows, served.run, **asked.for_run("among"), among=asked.among or None)
        if asked.head is None and asked.tail is None:
            return await listed(served, "predict", asked, work)
        return await threads.answer(work)

    @router.get("/explain", response_model=schemas.ExplanationRow)
    async def explain(served: Served, asked: Annotated[schemas.ExplainArguments, Query()]) -> Response:
        """Take a fact's score apart."""
        return await threads.answer(lambda: served.run.explain(**asked.model_dump()).to_dict())

    @router.get("/relate", response_model=list[schemas.PredictionRow])
    async def relate(served: Served, asked: Annotated[schemas.RelateArguments, Query()]) -> Response:
        """Rank the relations that could join two entities, either way round."""
        return await threads.answer(partial(served.run.relate, **asked.model_dump()))

    @router.get("/attention", response_model=list[schemas.AttentionRow])
    async def attention(served: Served, asked: Annotated[schemas.AttentionArguments, Query()]) -> Response:
        """List an entity's neighbours by the attention that is paid to them."""
        return await threads.answer(lambda: served.run.attention(**asked.model_dump(exclude={"top"}))[: asked.top])

    @router.post("/score", response_model=list[schemas.ScoreRow])
    async def score(served: Served, asked: schemas.ScoreArguments | schemas.Pairs) -> Response:
        """Score pairs. Each answer has its pair's `line`, from 1, and a pair with an unknown name is left out."""
        asked = asked if isinstance(asked, schemas.ScoreArguments) else schemas.ScoreArguments(pairs=asked)
        table = pd.DataFrame(map(_as_triple, asked.pairs), columns=["head", "relation", "tail"])
        return await threads.answer(partial(served.run.score, table, **asked.for_run("pairs")))

    @router.get("/complete", response_model=list[schemas.PredictionRow])
    async def complete(served: Served, asked: Annotated[schemas.CompleteArguments, Query()]) -> Response:
        """The likeliest missing facts of the whole graph. The first call may take minutes."""
        return await listed(served, "complete", asked, partial(served.run.complete, **asked.for_run()))

    @router.get("/audit", response_model=list[schemas.AuditRow])
    async def audit(served: Served, asked: Annotated[schemas.ListArguments, Query()]) -> Response:
        """The stored facts in most doubt. The first call may take minutes."""
        return await listed(served, "audit", asked, partial(served.run.audit, **asked.for_run()))

    @router.get("/duplicates", response_model=list[schemas.DuplicateRow])
    async def duplicates(served: Served, asked: Annotated[schemas.DuplicatesArguments, Query()]) -> Response:
        """The pairs that are probably one. It learns from the decisions so far. A call may take minutes."""
        decided = await threads.result(reviews.count_on_pairs)
        work = partial(served.run.duplicates, **asked.model_dump(), reviews=reviews.path)
        return await listed(served, ("duplicates", decided), asked, work)

    @router.get("/constraints", response_model=list[schemas.ConstraintRow])
    async def constraints(served: Served, asked: Annotated[schemas.ConstraintsArguments, Query()]) -> Response:
        """What the graph nearly always obeys, or is declared to, with the facts that break it."""
        return await listed(served, "constraints", asked, partial(served.run.constraints, **asked.model_dump()))

    return router


def _as_triple(pair: schemas.Pair | tuple[str, ...]) -> tuple[str, str, str]:
    """Its relation is "" if it names none."""
    if isinstance(pair, schemas.Pair):
        return pair.head, pair.relation, pair.tail
    relation = pair[1] if len(pair) == 3 else ""
    return pair[0], relation, pair[-1]
