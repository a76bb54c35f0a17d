"""Which predictors a run's stack has."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from kgpath.config.plugins import is_foreign, predictor_class, stored_name
from kgpath.config.settings import Config
from kgpath.members.interface import Predictor
from kgpath.members.registry import MEMBERS
from kgpath.support.errors import InputError
from kgpath.support.settings import Settings

_TAKEN = {
    *("agent", "agent_only", "untrained", "reasoner", "popularity", "chance"),
    *("baseline", "stack", "calibration", "drift", "forecaster", "all"),
    *(member.declaration.name for member in MEMBERS),
    *(part for member in MEMBERS for part in member.parts),
}
"""The names of kgpath's own rows, parts and files."""


class Member(Settings):
    """All that it takes to build one member again, whatever the defaults are by then.

    Attributes:
        name: That of its row in the results.
        predictor: Its class: the `stored_name` of one of kgpath's own, or `module:Class`.
        settings: Every setting and constant that its scores depend on.
        file: Where the run keeps what it learned for all relations, if anything.
    """

    name: str
    predictor: str
    settings: dict[str, Any]
    file: str | None

    def build(self) -> Predictor:
        """The predictor, neither fitted nor loaded yet."""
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
    """The members that a new run gets, on data that has those kinds of `attributes`. The user's own come last."""
    if not config.reasoner.enabled:
        return []
    members = [
        _member(member.declaration.name, stored_name(member), _settings_of(member, config).model_dump(mode="json"))
        for member in chosen_classes(config, attributes)
    ]
    return members + [_member(name_of(spec), spec, config.predictors[name_of(spec)]) for spec in config.predictor]


def carried_members(members: Sequence[Member], attributes: Sequence[str]) -> list[Member]:
    """A run's `members` for its next run, but for any that need another kind of attribute than those given."""
    needs = {member.declaration.name: member.declaration.needs for member in MEMBERS if member.declaration.needs}
    kept = [member for member in members if member.name not in needs or needs[member.name] in attributes]
    return [_member(member.name, member.predictor, member.settings) for member in kept]


def chosen_classes(config: Config, attributes: Sequence[str] = ()) -> list[type[Predictor]]:
    """Those of kgpath's own members that the settings choose, and whose needs the kinds of `attributes` meet."""

    def is_chosen(member: type[Predictor]) -> bool:
        declared = member.declaration
        if declared.name in config.reasoner.without or (declared.needs and declared.needs not in attributes):
            return False
        return declared.when(config.reasoner, _settings_of(member, config))

    return [member for member in MEMBERS if is_chosen(member)]


def can_follow(members: Sequence[Member]) -> bool:
    """Whether one of them may hold its walks to given paths: the linear member, or one of the user's."""
    return any(member.name == "linear" or is_foreign(member.predictor) for member in members)


def name_of(spec: str) -> str:
    """A user's predictor is named after its class, in lower case."""
    name = spec.rpartition(":")[2].lower()
    if name in _TAKEN or name.endswith(("_untrained", "_pretrained")):
        raise InputError(f"The predictor {spec} would be called {name!r}, a name that kgpath uses. Rename the class.")
    return name


def _settings_of(member: type[Predictor], config: Config) -> Settings:
    """Its section of the settings, with the defaults of any that only its own class has."""
    if not member.Settings.model_fields:
        return member.Settings()
    section = getattr(config, member.declaration.section or member.declaration.name)
    return member.Settings(**section.model_dump())


def _member(name: str, predictor: str, settings: dict[str, Any]) -> Member:
    return Member(name=name, predictor=predictor, settings=settings, file=f"predictors/{name}.safetensors")
