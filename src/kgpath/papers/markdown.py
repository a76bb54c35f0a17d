"""A reproduced table as Markdown."""

import re
from itertools import groupby
from operator import itemgetter
from typing import Any

from kgpath.support.messages import printable

_HEADINGS = {
    "published": "published",
    "ours": "ours",
    "difference": "difference",
    "agent_only": "without demonstrations",
    "untrained": "untrained",
    "popularity": "popularity",
    "chance": "chance",
    "own_form": "ours, by kgpath's evaluator",
}
_EVALUATORS = (
    "A section with a column for kgpath's evaluator has its other figures from DeepPath's released evaluator, "
    "as the paper has."
)


def markdown(table: dict[str, Any]) -> str:
    """A section for each column of the paper's table."""
    lines = [f"# {table['title']}", "", f"`{table['command']}`"]
    if table["note"]:
        lines += ["", table["note"]]
    if any("own_form" in row for row in table["rows"]):
        lines += ["", _EVALUATORS]
    for section, group in groupby(table["rows"], itemgetter("section")):
        rows = list(group)
        keys = [key for key in _HEADINGS if key == "ours" or any(row.get(key) is not None for row in rows)]
        lines += ["", f"## {_text(section)}", "", _line(["", *map(_HEADINGS.__getitem__, keys)])]
        lines.append(_line(["---", *["--:"] * len(keys)]))
        lines += [_line([_text(row["row"]), *(_figure(row, key) for key in keys)]) for row in rows]
        if failed := sorted({name for row in rows for name in row.get("failed", ())}):
            lines += ["", f"These relations failed in some run, and count there at chance: {_text(', '.join(failed))}."]
    for picture in table.get("figures", ()):
        lines += ["", f"![{table['title']}]({picture})"]
    return "\n".join(lines) + "\n"


def _figure(row: dict[str, Any], key: str) -> str:
    value = row.get(key)
    if value is None:
        return "not run" if key == "ours" else ""
    digits = 1 if row.get("metric") == "new_paths" else 3
    if isinstance(value, int):
        digits = 0
    sign = "+" if key == "difference" else ""
    text = f"{value:{sign}z.{digits}f}"
    if key == "ours" and row.get("spread") is not None:
        return f"{text} ± {row['spread']:.{digits}f} ({len(row['seeds'])} seeds)"
    return text


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(name: str) -> str:
    """An underscore inside a word is no markup, and names are full of them."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(name))
