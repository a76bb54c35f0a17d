"""The read-only questions to a run. Each is defined here once, for its HTTP route and for its MCP tool."""

import inspect
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple, get_type_hints

import pandas as pd

from kgpath.api.presenting import predicted_rows
from kgpath.server import schemas
from kgpath.server.lists import GrowingList, Lists
from kgpath.server.served import HeldRun
from kgpath.server.work import Answer, Result, Threads
from kgpath.storage.reviews import decided_pairs


class Question(NamedTuple):
    """A function of a run and some arguments. Its name, its docstring and its arguments' model describe it.

    Attributes:
        gives: The schema of its answer.
        is_list: Whether it goes through the whole graph, given those arguments. Its answer is then kept.
        depends_on: What else that answer depends on, beside the arguments and the graph.
    """

    ask: Callable[[HeldRun, Any], Any]
    gives: Any = None
    is_list: Callable[[Any], bool] = lambda _: False
    depends_on: Callable[[HeldRun], Hashable] = lambda _: None

    @property
    def name(self) -> str:
        return self.ask.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.ask) or ""

    @property
    def takes(self) -> type[schemas.RouteArguments]:
        return get_type_hints(self.ask)["asked"]


class Answerer:
    """Works out the answers of one server."""

    def __init__(self) -> None:
        self.threads = Threads()
        self.lists = Lists()

    async def answer(
        self, held: HeldRun, question: Question, asked: schemas.RouteArguments, form: Callable[[Answer], Result]
    ) -> Result:
        """In the `form` that is sent. Making that of a long answer would hold up the event loop, so a thread does."""
        if question.is_list(asked):
            growing = await self.growing(held, question, asked)
            return await self.threads.result(partial(form, await growing.whole()))
        return await self.threads.result(lambda: form(Answer.of(partial(question.ask, held, asked))))

    async def growing(self, held: HeldRun, question: Question, asked: schemas.RouteArguments) -> GrowingList:
        """A list is kept for as long as the run's source files stay as they are."""
        state = await self.threads.result(lambda: (held.browser().version, question.depends_on(held)))
        return self.lists.get((question.name, asked.model_dump_json(), state), partial(question.ask, held, asked))


def summary(held: HeldRun, asked: schemas.RouteArguments) -> Any:
    """The graph's name and size, the relations that can be asked about, and what a probability means."""
    return held.browser().summary()


def search(held: HeldRun, asked: schemas.SearchArguments) -> Any:
    """Count and list the entities with some text in their name or id, in any case and with or without accents."""
    return held.browser().entities(**asked.model_dump())


def entity(held: HeldRun, asked: schemas.EntityArguments) -> Any:
    """An entity's attributes, and the facts that the graph has about it."""
    return held.browser().entity(**asked.model_dump())


def predict(held: HeldRun, asked: schemas.PredictArguments) -> Any:
    """Rank new tails for a head, or new heads for a tail. With neither, list the likeliest missing facts."""
    return predicted_rows(held.run, **asked.for_run("among"), among=asked.among or None)


def explain(held: HeldRun, asked: schemas.ExplainArguments) -> Any:
    """A fact's probability, with the paths and rules behind it. A stored fact is judged as if it were missing."""
    return held.run.explain(**asked.model_dump()).to_dict()


def relate(held: HeldRun, asked: schemas.RelateArguments) -> Any:
    """Rank the relations that could join two entities, either way round."""
    return held.run.relate(**asked.model_dump())


def attention(held: HeldRun, asked: schemas.AttentionArguments) -> Any:
    """List an entity's neighbours by the attention that is paid to them."""
    return held.run.attention(**asked.model_dump(exclude={"top"}))[: asked.top]


def score(held: HeldRun, asked: schemas.ScoreArguments) -> Any:
    """Score pairs. Each answer has its pair's `line`, from 1, and a pair with an unknown name is left out."""
    table = pd.DataFrame(map(_as_triple, asked.pairs), columns=["head", "relation", "tail"])
    return held.run.score(table, **asked.for_run("pairs"))


def complete(held: HeldRun, asked: schemas.CompleteArguments) -> Any:
    """The likeliest missing facts of the whole graph. The first call may take minutes."""
    return held.run.complete(**asked.for_run())


def audit(held: HeldRun, asked: schemas.ListArguments) -> Any:
    """The stored facts in most doubt, each with its fault and a repair. The first call may take minutes."""
    return held.run.audit(**asked.for_run())


def duplicates(held: HeldRun, asked: schemas.DuplicatesArguments) -> Any:
    """The pairs that are probably one. It learns from the decisions so far. A call may take minutes."""
    return held.run.duplicates(**asked.model_dump(), reviews=held.reviews if held.reviews.is_file() else None)


def constraints(held: HeldRun, asked: schemas.ConstraintsArguments) -> Any:
    """What the graph nearly always obeys, or is declared to, with the facts that break it."""
    return held.run.constraints(**asked.model_dump())


def forecast(held: HeldRun, asked: schemas.ForecastArguments) -> Any:
    """The likeliest facts of a period, repeats included, from earlier facts. `summary` says if the run `forecasts`."""
    return held.browser().forecast(**asked.model_dump())


def always(_: schemas.RouteArguments) -> bool:
    return True


def _has_no_end(asked: schemas.PredictArguments) -> bool:
    return asked.head is None and asked.tail is None


def _decided_pairs(held: HeldRun) -> Hashable:
    return tuple(decided_pairs(held.reviews, held.browser().data)) if held.reviews.is_file() else ()


def _as_triple(pair: schemas.Pair | tuple[str, ...]) -> tuple[str, str, str]:
    """Its relation is "" if it names none."""
    if isinstance(pair, schemas.Pair):
        return pair.head, pair.relation, pair.tail
    relation = pair[1] if len(pair) == 3 else ""
    return pair[0], relation, pair[-1]


_ALL = (
    Question(summary),
    Question(search),
    Question(entity),
    Question(predict, list[schemas.PredictionRow], _has_no_end),
    Question(explain, schemas.ExplanationRow),
    Question(relate, list[schemas.PredictionRow]),
    Question(attention, list[schemas.AttentionRow]),
    Question(score, list[schemas.ScoreRow]),
    Question(complete, list[schemas.PredictionRow], always),
    Question(audit, list[schemas.AuditRow], always),
    Question(duplicates, list[schemas.DuplicateRow], always, _decided_pairs),
    Question(constraints, list[schemas.ConstraintRow], always),
    Question(forecast, list[schemas.ForecastRow], always),
)
QUESTIONS = {question.name: question for question in _ALL}
