"""Keeping text in a CSV or TSV file from being run by a spreadsheet.

A spreadsheet may split the file on another separator than it was written with, and then ignores its quotes. So a cell
can also begin after a semicolon, a tab or a line end inside the text, and in TSV after a comma.
"""

import re

_FORMULA = r"""[\s"']*[-=+@]"""
"""Text that has an apostrophe there already gets another, so that taking one away always gives it back."""

_BREAKS = ";,\t\r\n"


def guarded(text: str, separator: str) -> str:
    """With an apostrophe wherever a formula could begin."""
    breaks = _BREAKS.replace(separator, "")
    return re.sub(rf"^(?='*[\t\r])|(?:^|(?<=[{breaks}]))(?={_FORMULA})", "'", text)


def guarded_json(text: str) -> str:
    """JSON that reads the same. Its own commas have a space after them, and its strings hold no raw tab or line end."""
    return re.sub(rf";(?={_FORMULA})|,(?=[-=+@])", lambda match: f"\\u{ord(match[0]):04x}", text)


def unguarded(text: str, separator: str = "") -> str:
    """The text that `guarded` was given."""
    breaks = _BREAKS.replace(separator, "")
    return re.sub(rf"^'(?='*[\t\r])|(?:^|(?<=[{breaks}]))'(?={_FORMULA})", "", text)
