"""A notebook widget for wandering through a graph as its agent and its flow network see it."""

from typing import Any

from kgpath.support.errors import InputError
from kgpath.viz.selection import Relations, Runs, check_top, subjects


def explore(runs: Runs, entity: str | None = None, *, relation: Relations = None, top: int = 10) -> Any:
    """An ipywidgets explorer: find an entity, switch relation, click through neighbours, see predictions and flow.

    Args:
        runs: A run or its folder, a list of them, or a dict of them by label.
        entity: Where to start. By default, the head of a training fact.
        relation: The relations to offer. By default, all that the runs hold.
        top: The neighbours on a page.
    """
    check_top(top)
    try:
        import ipywidgets  # noqa: F401
    except ImportError as error:
        raise InputError("The explorer needs ipywidgets. Install the extra: pip install 'kgpath[notebook]'.") from error
    from kgpath.viz.widget import Explorer

    return Explorer(subjects(runs, relation), entity, top)
