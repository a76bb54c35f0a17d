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
"""For the text in a body. That of an address is decoded from UTF-8, and so is always whole."""

Top = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Names = Annotated[list[Name], Field(max_length=MOST_ROWS)]


class RouteArguments(BaseModel):
    """A misspelt argument is refused, and so is one that would name a file."""

    model_config = ConfigDict(extra="forbid")


class WhereArguments(RouteArguments):
    where: Name | None = Field(None, max_length=_LONGEST_CONDITION, description="SQL on the answers' attributes.")

    def for_run(self, *left_out: str) -> dict[str, Any]:
        """As a `Run` takes them."""
        where = None if self.where is None else Untrusted(self.where)
        return self.model_dump(exclude=set(left_out)) | {"where": where}


class SteeringArguments(RouteArguments):
    avoid: Names = []
    through: Names = []
    follow: Names = []


class PredictArguments(SteeringArguments, WhereArguments):
    head: str | None = None
    tail: str | None = None
    relation: str | None = None
    top: Top = 10
    type: str | None = None
    include_known: bool = False
    among: Names = Field([], description="Entities' names, and not a file of them.")


class ExplainArguments(SteeringArguments):
    head: str
    tail: str
    relation: str | None = None


class RelateArguments(RouteArguments):
    head: str
    tail: str
    top: Top = 5


class AttentionArguments(RouteArguments):
    entity: str
    relation: str | None = None
    of: Literal["agent", "flow"] | None = None
    top: Top | None = None


class ListArguments(WhereArguments):
    relation: str | None = None
    top: Top = 100


class CompleteArguments(ListArguments):
    mirrors: bool = True


class DuplicatesArguments(RouteArguments):
    of: Of = "entities"
    top: Top = 100
    min_probability: float | None = Field(None, ge=0, le=1)


class ConstraintsArguments(RouteArguments):
    relation: str | None = None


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


class AuditRow(ScoreRow):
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
