"""What the API takes and gives, for its OpenAPI document. An answer may have further keys."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from kgpath.answering.filtering import Untrusted
from kgpath.storage.pair_decisions import Of

MOST_ROWS = 1000
"""The highest `top`, and the most pairs to score."""

_LONGEST_CONDITION = 4000
"""Characters. It leaves room for a list of some hundred codes."""


def _unicode(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no name has and no library stores."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a surrogate pair, so it is no text. Send whole characters") from None
    return text


Name = Annotated[str, AfterValidator(_unicode)]

Top = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Skip = Annotated[int, Field(ge=0, lt=2**31, description="How many rows to pass over first.")]
Names = Annotated[list[Name], Field(max_length=MOST_ROWS)]


class RouteArguments(BaseModel):
    """A misspelt argument is refused, and so is one that would name a file."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)  # a year, or an id, may come as a number


class DateArguments(RouteArguments):
    at: Name | None = Field(None, description="A date. Only what held, or had happened, by then is used.")


class WhereArguments(DateArguments):
    where: Name | None = Field(None, max_length=_LONGEST_CONDITION, description="SQL on the answers' attributes.")

    def for_run(self, *left_out: str) -> dict[str, Any]:
        """As a `Run` takes them."""
        where = None if self.where is None else Untrusted(self.where)
        return self.model_dump(exclude=set(left_out)) | {"where": where}


class SteeringArguments(DateArguments):
    avoid: Names = Field([], description="Relations that no walk uses.")
    through: Names = Field([], description="Entity types. A walk passes only entities that have one of them.")
    follow: Names = Field([], description='Relation paths, such as "a -> b^-1". A walk is along one of them.')


class SearchArguments(RouteArguments):
    text: Name
    top: Top = 30
    skip: Skip = 0


class EntityArguments(RouteArguments):
    name: Name
    top: Top = 50
    skip: Skip = 0


class PredictArguments(SteeringArguments, WhereArguments):
    head: Name | None = None
    tail: Name | None = None
    relation: Name | None = Field(None, description='One, or "all".')
    top: Top = 10
    type: Name | None = Field(None, description="Keeps the answers of one entity type.")
    include_known: bool = Field(False, description="Whether to rank the answers that the graph has too.")
    among: Names = Field([], description="Entities' names, and not a file of them.")


class ExplainArguments(SteeringArguments):
    head: Name
    tail: Name
    relation: Name | None = None


class RelateArguments(DateArguments):
    head: Name
    tail: Name
    top: Top = 5


class AttentionArguments(RouteArguments):
    entity: Name
    relation: Name | None = None
    of: Literal["agent", "flow"] | None = None
    top: Top | None = None


class ListArguments(WhereArguments):
    relation: Name | None = None
    top: Top = 100


class CompleteArguments(ListArguments):
    mirrors: bool = Field(True, description="Whether to list facts that are stored the other way round.")


class DuplicatesArguments(RouteArguments):
    of: Of = "entities"
    top: Top = 100
    min_probability: float | None = Field(None, ge=0, le=1)


class ConstraintsArguments(DateArguments):
    relation: Name | None = None


class ForecastArguments(RouteArguments):
    at: Name | None = Field(None, description="The period's date. By default it is the one after the last fact's.")
    head: Name | None = None
    relation: Name | None = None
    top: Top = 100
    min_probability: float | None = Field(None, ge=0, le=1)


class Pair(BaseModel):
    head: Name
    tail: Name
    relation: Name = ""


Pairs = Annotated[list[Pair | tuple[Name, Name] | tuple[Name, Name, Name]], Field(min_length=1, max_length=MOST_ROWS)]


class ScoreArguments(SteeringArguments, WhereArguments):
    pairs: Pairs
    relation: Name | None = None


class FactArguments(RouteArguments):
    head: Name
    relation: Name
    tail: Name


class JsonRow(BaseModel):
    model_config = ConfigDict(extra="allow")


class ReasonRow(JsonRow):
    rule: str
    edges: list[tuple[str, str, str]]
    entities: list[str]
    weight: float
    confidence: float
    support: int
    predicted: int
    part: str


class ScoreRow(JsonRow):
    head: str
    relation: str
    tail: str
    score: float
    probability: float


class ExplanationRow(ScoreRow):
    known: bool
    supported: bool
    parts: dict[str, float]
    paths: list[ReasonRow]
    rules: list[ReasonRow]
    walks: list[ReasonRow]
    attributes: list[ReasonRow]


class PredictionRow(ExplanationRow):
    head_id: str
    tail_id: str
    held_out: bool
    mirror: bool
    refuted: bool
    also: list[str]


class ForecastRow(PredictionRow):
    at: str
    last_seen: str | None


class AuditRow(JsonRow):
    head: str
    relation: str
    tail: str
    score: float | None = Field(description="Null for a fact that has ended, like its probability.")
    probability: float | None
    verdict: Literal["contradicted", "unsupported", "supported"]
    fault: str
    breaks: list[str]
    doubt: float
    instead: list[PredictionRow]


class DuplicateRow(JsonRow):
    first: str
    second: str
    first_id: str
    second_id: str
    probability: float
    for_: list[str] = Field(alias="for")
    against: list[str]
    inverse: bool | None = Field(None, description="Only of relations.")


class ConstraintRow(JsonRow):
    relation: str
    kind: str
    holds: float
    support: int
    violations: list[dict[str, Any]]


class AttentionRow(JsonRow):
    neighbor: str
    relations: list[str]
    weight: float


class ErrorBody(BaseModel):
    error: str


ERRORS: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorBody, "description": "The cause and the remedy."}}
