"""The settings that `tune` varies. They change what is learned, and hardly what it costs."""

from typing import TYPE_CHECKING, NamedTuple

from kgpath.config.members import members_of
from kgpath.config.plugins import NO_AGENT
from kgpath.config.settings import Config

if TYPE_CHECKING:
    from optuna import Trial


class Span(NamedTuple):
    low: float
    high: float

    def draw(self, trial: "Trial", key: str, current: float) -> float:
        """On a log scale, unless the `current` value is 0. The span is stretched to take that in."""
        low, high = min(self.low, current), max(self.high, current)
        if isinstance(current, int):
            return trial.suggest_int(key, int(low), int(high), log=low > 0)
        return trial.suggest_float(key, low, high, log=low > 0)


_BY_PREDICTOR = {
    "linear": {"reasoner.l2": Span(1, 50), "reasoner.max_paths": Span(100, 600), "reasoner.prior_facts": Span(5, 200)},
    "flow": {
        "flow.lr": Span(0.003, 0.03),
        "flow.memory": Span(0.3, 10),
        "flow.guidance": Span(0.01, 1),
        "flow.hidden_share": Span(0.03, 0.3),
    },
    "complex": {"embeddings.n3": Span(0.005, 0.3), "embeddings.complex_lr": Span(0.1, 1)},
    "transe": {"embeddings.entity_lr": Span(0.03, 0.5)},
}
_BY_PREDICTOR["flows"] = _BY_PREDICTOR["flow"]
_AGENT = {"train.lr": Span(1e-4, 1e-2), "train.entropy": Span(0.002, 0.3)}


def search_space(config: Config) -> dict[str, Span]:
    """The agent's settings if there is one, and else those of the stack's members."""
    if config.agent != NO_AGENT:
        return _AGENT
    return {key: span for member in members_of(config) for key, span in _BY_PREDICTOR.get(member.predictor, {}).items()}
