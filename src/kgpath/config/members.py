"""Which predictors a run's stack has."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from kgpath.config.plugins import predictor_class
from kgpath.config.settings import Config
from kgpath.members.interface import Predictor
from kgpath.members.linear.settings import LinearSettings
from kgpath.support.errors import InputError
from kgpath.support.settings import Settings

_TAKEN = {
    *("agent", "agent_only", "untrained", "reasoner", "linear", "embedding", "popularity", "chance"),
    *("flow", "signature", "text", "paths", "rules", "baseline", "stack", "calibration", "all"),
    *("numbers", "types", "similarity", "alike", "mentions", "mentioned"),
}
"""The names of kgpath's own rows, parts and files."""


class Member(Settings):
    """All that it takes to build one member again, whatever the defaults are by then.

    Attributes:
        name: That of its row in the results.
        predictor: Its class: a key of `plugins.PREDICTORS`, or `module:Class`.
        settings: Every setting and constant that its scores depend on.
        file: Where the run keeps what it learned for all relations, if anything.
    """

    name: str
    predictor: str
    settings: dict[str, Any]
    file: str | None

    def build(self) -> Predictor:
        """It is neither fitted nor loaded yet."""
        predictor = predictor_class(self.predictor)
        try:
            return predictor(predictor.Settings(**self.settings))
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"{self.predictor} does not take the run's setting {'.'.join(map(str, fault['loc']))}: "
                f"{fault['msg']}. Use the version of it that trained the run."
            ) from None


def members_of(config: Config, attributes: Sequence[str] = ()) -> list[Member]:
    """The members that a new run gets, on data that has those kinds of `attributes`."""
    own = {
        "linear": ("linear", LinearSettings(**config.reasoner.model_dump()).model_dump(mode="json")),
        "flow": ("flow" if config.flow.networks == 1 else "flows", config.flow.model_dump(mode="json")),
        "embedding": (config.reasoner.embedding, {}),
        **{kind: (kind, config.text.model_dump(mode="json") if kind == "text" else {}) for kind in attributes},
    }
    left_out = [*config.reasoner.without, *["flow"] * bool(config.reasoner.follow)]
    chosen = {name: entry for name, entry in own.items() if name not in left_out}
    chosen |= {name_of(spec): (spec, config.predictors[name_of(spec)]) for spec in config.predictor}
    return [
        Member(name=name, predictor=predictor, settings=settings, file=f"predictors/{name}.safetensors")
        for name, (predictor, settings) in chosen.items()
        if config.reasoner.enabled
    ]


def name_of(spec: str) -> str:
    """A user's predictor is named after its class, in lower case."""
    name = spec.rpartition(":")[2].lower()
    if name in _TAKEN or name.endswith("_untrained"):
        raise InputError(f"The predictor {spec} would be called {name!r}, a name that kgpath uses. Rename the class.")
    return name
