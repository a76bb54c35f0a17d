"""What one of kgpath's own members says about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kgpath.members.settings import ReasonerSettings


@dataclass(frozen=True)
class Declaration:
    """With the class's `Settings` and `parts`, it is all that the rest of kgpath needs to know of a member.

    Attributes:
        name: That of its row, its file and its section of the settings. `--without` takes it.
        variant: Tells apart the classes that share a name. A run stores it, or else the name, to find the class.
        when: Whether a new run gets this class, given the `reasoner` settings and the member's.
        needs: The kind of attribute that the entities must have: "text", "numbers" or "types".
        section: Where its settings are, if that is not under its name.
        sources: Sources of evidence within it, which `--without` takes too.
        may_idle: Whether it loses all weight, and so is not asked, on a graph where it adds next to nothing.
        least_weights: The weight that some of its parts keep, however little they add.
        search_space: The lowest and the highest value that `tune` tries, by the setting's key.
    """

    name: str
    variant: str = ""
    when: Callable[[ReasonerSettings, Any], bool] = lambda reasoner, settings: True
    needs: str = ""
    section: str = ""
    sources: tuple[str, ...] = ()
    may_idle: bool = False
    least_weights: Mapping[str, float] = field(default_factory=dict)
    search_space: Mapping[str, tuple[float, float]] = field(default_factory=dict)
