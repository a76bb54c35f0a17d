"""Columns that say whether a row is true."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from kgpath.io.readers.column import Column
from kgpath.io.readers.headers import MAYBE_VERDICT_NAMES, VERDICT_NAMES, VERDICTS, Roles, as_option, word
from kgpath.io.readers.table import Table
from kgpath.io.report import RefusalError, Remedy, counted, dropped
from kgpath.numerics.arrays import Mask
from kgpath.support.errors import InputError

_NEGATED_NAMES = ("negated", "isnegated", "negation", "not", "refuted", "isfalse", "negative", "isnegative")
_QUALIFIER = re.compile(r".*(qualifier|modifier)s?")
_NOT = r"(?i)(^|[|,;]) *(not|negated) *($|[|,;])"
"""As an item of a list, which is how GO and HPO write it. A sentence may hold the word too, and negates no fact."""

_DENIAL = (
    r"^(refut\w+|absent|deprecated|retracted|excluded|incorrect|invalid|wrong|denied|dispro\w+|contradict\w+"
    r"|counterfact\w*|not_\w+|no[ _](association|relation|interaction|effect)|not (true|found|observed|associated))$"
)
_DENIAL_UNDER = {
    r"(is|has)?(neg$|negat|not$|excluded|refuted|absent|deprecated|retracted|false$|wrong$|invalid$)": (
        r"^(1|1\.0|t|true|y|yes|x|ja|oui|wahr|vrai|neg|negative)$"
    ),
    r"(is)?(label|truth|true|correct|valid|verdict|holds|polarity|assert(ed|ion)|factual(ity)?|exists|present)$": (
        r"^(-|f|false|n|no|nein|non|falsch|faux|falso|neg|negative)$"
    ),
}
"""Cells that may deny their row: under any header, and under some. They never decide, and only make kgpath ask."""

_MOST_MARKS = 12
"""A column with more distinct cells holds names or notes, among which any word may come."""

_MINUS_ONE = ("(1)", "1-")
_BITS = {"", "0", "1", "0.0", "1.0"}


def label_column(table: Table, roles: Roles, given: Mapping[str, str]) -> int | None:
    """The column without a role that holds verdicts, if that is certain. One that only may is refused."""
    is_final = "head" in given
    found = []
    for index in (index for index in range(table.width) if index not in roles.values() and not _negates(table, index)):
        name = _word(table, index)
        is_likely = False
        if holds_verdicts(table, index):
            values = {value.lower() for value in table.column(index).values}
            # After a date, ICEWS fills a column with -1.
            is_filler = index > 3 and len(values) == 1
            is_certain = name in VERDICT_NAMES if table.header else not (values <= _BITS or is_filler)
            has_false = False in map(_verdict, values)
            is_likely = name in (*VERDICT_NAMES, "polarity", "holds")
            if is_certain and not is_final:
                found.append(index)
            # Zeros and ones could be anything. They are in doubt where a classifier's data has its labels.
            is_usual = bool(table.header) or (index == table.width - 1 and True in map(_verdict, values))
            is_doubtful = has_false and (is_final if is_certain else is_usual and not is_final)
        else:
            is_doubtful = is_likely = bool(_denial(table, index))
        if is_doubtful or len(found) > 1:
            columns = dict(given) if is_final else {role: table.name(at) for role, at in roles.items()} | dict(given)
            remedies = [
                Remedy("If all rows are facts", {"columns": as_option(columns | {"label": "none"})}),
                Remedy("If it does say so", {"columns": as_option(columns | {"label": table.name(index)})}),
            ]
            raise RefusalError(
                f"In {table.origin}, {_called(table, index)} may say which rows are false.",
                remedies[::-1] if is_likely else remedies,
                "Give the column the header `label` if it does, and delete it if not.",
            )
    return found[0] if found else None


def negating_columns(table: Table, roles: Roles) -> list[int]:
    """The columns without a role that negate some rows, as their headers say."""
    return [index for index in range(table.width) if index not in roles.values() and _negates(table, index)]


def false_rows(table: Table, index: int, head: int) -> Mask:
    """The rows that a column of verdicts, of negations or of qualifiers marks false."""
    column = table.column(index, lists=True)
    name = table.header[index] if table.header else ""
    is_negation = word(name) in _NEGATED_NAMES
    is_plain = _negates(table, index) if is_negation else holds_verdicts(table, index)
    denial = "" if is_plain else _denial(table, index)
    if denial or _QUALIFIER.fullmatch(word(name)):
        pattern = rf"{denial or _NOT}|(?-i:\bNOT(\b|_))"
        rows = column.equals(*(value for value in column.values if re.search(pattern, value)))
    else:
        verdicts = {value: bool(re.search(_NOT, value)) or _verdict(value) for value in column.values}
        rows = column.equals(*(value for value, verdict in verdicts.items() if verdict is is_negation))
        unclear = column.equals(
            *(value for value, said in verdicts.items() if said is None and (value or not is_negation))
        )
        unclear &= ~table.malformed & ~table.column(head).equals("") & ~(column.equals(name) & bool(name))
        if unclear.any() and (rows.any() or set(verdicts.values()) == {None}):
            row = int(unclear.argmax())
            raise InputError(
                f"In {table.origin}, {_called(table, index)} marks rows as true or false, but is "
                f"{repr(column[row][:40]) if column[row] else 'empty'} in {table.unit} {table.lines[row]}. "
                "Correct it, or delete such rows."
            )
    text = f"Took {counted(rows.sum(), 'row')} of {table.origin} that {_called(table, index)} marks false as negatives."
    dropped("false facts", rows.sum(), text)
    return rows


def negated_relations(origin: str, relation: Column) -> tuple[Column, Mask]:
    """The relations without GO's mark, as in `NOT|enables`, and the rows that have it."""
    rows = relation.equals(*(name for name in relation.values if name.startswith("NOT|")))
    dropped("false facts", rows.sum(), f"Took {counted(rows.sum(), 'row')} of {origin} with 'NOT|' as negatives.")
    return relation.mapped(lambda name: name.removeprefix("NOT|") or name) if rows.any() else relation, rows


def holds_verdicts(table: Table, index: int) -> bool:
    """Whether a column holds only verdicts; or under a fitting name, mostly verdicts and no other number."""
    if table.header and word(table.header[index]) not in (*VERDICT_NAMES, *MAYBE_VERDICT_NAMES):
        return False
    column = table.column(index).take(~table.malformed)
    if not table.header:
        return all(not value or _verdict(value) is not None for value in column.values) and any(column.values)
    others = [value for value in column.values if value and _verdict(value) is None]
    is_rare = 2 * column.equals(*others).sum() < np.count_nonzero(~column.equals(""))
    return is_rare and not any(other.lstrip("-").replace(".", "").isdecimal() for other in others)


def _negates(table: Table, index: int) -> bool:
    name = _word(table, index)
    if _QUALIFIER.fullmatch(name):
        return table.matches(index, rf"{_NOT}|(?-i:\bNOT(\b|_))")
    return name in _NEGATED_NAMES and any(
        _verdict(value) or re.search(_NOT, value) for value in table.column(index).values
    )


def _denial(table: Table, index: int) -> str:
    """The pattern of the cells that may deny their rows, or "" if the column has none."""
    name = _word(table, index)
    patterns = [_NOT, _DENIAL, *(cells for header, cells in _DENIAL_UNDER.items() if re.match(header, name))]
    pattern = "|".join(patterns)  # `_NOT` makes them all ignore case
    if not table.matches(index, pattern):
        return ""
    return pattern if len(table.column(index).values) <= _MOST_MARKS or table.matches(index, _NOT) else ""


def _word(table: Table, index: int) -> str:
    return word(table.header[index]) if table.header else ""


def _called(table: Table, index: int) -> str:
    return repr(table.header[index]) if table.header else f"column {index + 1}"


def _verdict(cell: str) -> bool | None:
    cell = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    with suppress(ValueError):
        return {1.0: True, 0.0: False, -1.0: False}.get(-1 if cell in _MINUS_ONE else float(cell.replace(",", ".")))
    return VERDICTS.get(cell)
