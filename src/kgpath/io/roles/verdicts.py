"""Columns that say whether a row is true."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.report import Report, counted
from kgpath.io.roles.option import NO_COLUMN, Roles, columns_option
from kgpath.io.roles.words import MAYBE_VERDICT_NAMES, VERDICT_NAMES, VERDICTS, word
from kgpath.io.tables.column import Column, is_list
from kgpath.io.tables.table import Table
from kgpath.numerics.arrays import Mask
from kgpath.support.errors import InputError

_NEGATED_NAMES = ("negated", "isnegated", "negation", "not", "refuted", "isfalse", "negative", "isnegative")
_QUALIFIER = re.compile(r".*(qualifier|modifier)s?")
_NOT = r"(?i)(^|[|,;]) *(not|negated) *($|[|,;])"
"""As an item of a list, which is how GO and HPO write it. A sentence may hold the word too, and negates no fact."""

_CAPITAL_NOT = r"(?-i:\bNOT(\b|_))"

_DENIAL = (
    r"^(refut\w+|absent|deprecated|retracted|rejected|excluded|incorrect|invalid|wrong|denied|dispro\w+|contradict\w+"
    r"|counterfact\w*|not_\w+|no[ _](association|relation|interaction|effect)|not (true|found|observed|associated))$"
)
_DENIAL_UNDER = {
    r"(is|has)?(neg$|negat|not$|excluded|refuted|absent|deprecated|retracted|false$|wrong$|invalid$)": (
        r"^(1|1\.0|t|true|y|yes|x|ja|oui|wahr|vrai|neg|negative)$"
    ),
    (
        r"(is)?(label|truth(value)?|true|correct|valid|verdict|holds|polarity|assert(ed|ion)|factual(ity)?|exists"
        r"|present|verified|approved|accepted|confirmed)$"
    ): "^(-|f|false|n|no|nein|non|falsch|faux|falso|neg|negative|\N{CROSS MARK}|\N{BALLOT X})$",
}
"""Cells that may deny their row: under any header, and under some. They never decide, and only make kgpath ask."""

_MOST_MARKS = 12
"""A column with more distinct cells holds names or notes, among which any word may come. It is a round number."""

_AUDIT_VERDICTS = {"supported", "unsupported", "contradicted", ""}

_MINUS_ONE = ("(1)", "1-")
_BITS = {"", "0", "1", "0.0", "1.0"}


def label_column(table: Table, roles: Roles, given: Mapping[str, str]) -> int | None:
    """The column without a role that holds verdicts, if that is certain. One that only may is refused."""
    table = _with_listed_objects_as_text(table)
    is_final = "head" in given
    label = None
    for index in range(table.width):
        if index in roles.values() or _negates(table, index) or _is_of_audit(table, index):
            continue
        if not holds_verdicts(table, index):
            if _denial(table, index):
                raise _doubt(table, index, roles, given, is_likely=True)
            continue
        name = _word(table, index)
        values = {value.lower() for value in table.column(index).values}
        verdicts = set(map(_verdict, values))
        # After a date, ICEWS fills a column with -1.
        is_filler = index > 3 and len(values) == 1
        is_certain = word(table.heading(index)) in VERDICT_NAMES if table.header else not (values <= _BITS or is_filler)
        # Zeros and ones could be anything. They are in doubt where a classifier's data has its labels.
        is_usual = bool(table.header) or (index == table.width - 1 and True in verdicts)
        if is_certain and not is_final:
            is_doubtful = label is not None
            label = index
        else:
            is_doubtful = False in verdicts and (is_certain or (is_usual and not is_final))
        if is_doubtful:
            raise _doubt(table, index, roles, given, is_likely=name in (*VERDICT_NAMES, "polarity", "holds"))
    return label


def negating_columns(table: Table, roles: Roles) -> list[int]:
    """The columns without a role that negate some rows, as their headers say."""
    table = _with_listed_objects_as_text(table)
    return [index for index in range(table.width) if index not in roles.values() and _negates(table, index)]


def false_rows(table: Table, index: int, head: int, report: Report) -> Mask:
    """The rows that a column of verdicts, of negations or of qualifiers marks false."""
    table = _with_listed_objects_as_text(table)
    name = _word(table, index)
    is_plain = _negates(table, index) if name in _NEGATED_NAMES else holds_verdicts(table, index)
    denial = "" if is_plain else _denial(table, index)
    if denial or _QUALIFIER.fullmatch(name):
        rows = table.column(index).where(re.compile(f"{denial or _NOT}|{_CAPITAL_NOT}").search)
    else:
        rows = _rows_with_false_verdict(table, index, head)
    text = f"Took {counted(rows.sum(), 'row')} of {table.origin} that {_called(table, index)} marks false as negatives."
    report.drop("false facts", rows.sum(), text)
    return rows


def negated_relations(origin: str, relation: Column, report: Report) -> tuple[Column, Mask]:
    """The relations without GO's mark, as in `NOT|enables`, and the rows that have it."""
    mark = re.compile(r"^NOT\|(?=.)|(?<=.)\|NOT$")
    rows = relation.where(mark.search)
    report.drop("false facts", rows.sum(), f"Took {counted(rows.sum(), 'row')} of {origin} with 'NOT|' as negatives.")
    if rows.any():
        relation = relation.mapped(lambda name: mark.sub("", name))
    return relation, rows


def holds_verdicts(table: Table, index: int) -> bool:
    """Whether a column holds only verdicts; or under a fitting name, mostly verdicts and no other number."""
    if table.header and _word(table, index) not in MAYBE_VERDICT_NAMES:
        return False
    column = table.column(index).take(~table.malformed)
    others = [value for value in column.values if value and _verdict(value) is None]
    if not table.header:
        return not others and any(column.values)
    is_rare = 2 * column.equals(*others).sum() < np.count_nonzero(~column.equals(""))
    return is_rare and not any(other.lstrip("-").replace(".", "").isdecimal() for other in others)


def _is_of_audit(table: Table, index: int) -> bool:
    """Whether the column has the verdicts of kgpath's own audit, untouched. They are advice, and nobody's decision."""
    is_audit = _word(table, index) == "verdict" and {"fault", "doubt"} <= set(table.header or ())
    return is_audit and set(table.column(index).values) <= _AUDIT_VERDICTS


def _with_listed_objects_as_text(table: Table) -> Table:
    """In which a cell such as `[{"qualifier": "NOT"}]` lists what its objects say, which a name's text leaves out."""
    if table.separator:
        return table

    def cells(index: int) -> Any:
        if not table.is_nested(index):
            return table.cells(index)
        return [list(_said_in(cell)) if is_list(cell) else cell for cell in table.cells(index)]

    return replace(table, cells=cells)


def _said_in(cell: Any) -> Iterator[Any]:
    """The values within a cell, and the keys of those that are true. A pair whose `value` is false says nothing."""
    if is_list(cell):
        for item in cell:
            yield from _said_in(item)
    elif not isinstance(cell, dict):
        yield cell
    elif cell.get("value") is not False:
        for key, value in cell.items():
            yield from _said_in(key if value is True else value)


def _doubt(table: Table, index: int, roles: Roles, given: Mapping[str, str], is_likely: bool) -> RefusalError:
    columns = {} if "head" in given else {role: table.name(column) for role, column in roles.items()}
    columns |= given
    remedies = [
        Remedy("If all rows are facts", columns_option(columns | {"label": NO_COLUMN})),
        Remedy("If it does say so", columns_option(columns | {"label": table.name(index)})),
    ]
    return RefusalError(
        f"In {table.origin}, {_called(table, index)} may say which rows are false.",
        remedies[::-1] if is_likely else remedies,
        "Give the column the header `label` if it does, and delete it if not.",
    )


def _rows_with_false_verdict(table: Table, index: int, head: int) -> Mask:
    """Under `negated`, "true" makes a row false and an empty cell does not. Any other cell must be a verdict."""
    column = table.column(index)
    is_negation = _word(table, index) in _NEGATED_NAMES
    verdicts = {value: bool(re.search(_NOT, value)) or _verdict(value) for value in column.values}
    rows = column.where(lambda value: verdicts[value] is is_negation)
    is_unclear = column.where(lambda value: verdicts[value] is None and (value or not is_negation))
    is_unclear &= ~table.malformed & ~table.column(head).equals("")
    if table.heading(index):
        is_unclear &= ~column.equals(table.heading(index))
    if is_unclear.any() and (rows.any() or set(verdicts.values()) == {None}):
        row = int(is_unclear.argmax())
        raise InputError(
            f"In {table.origin}, {_called(table, index)} marks rows as true or false, but is "
            f"{repr(column[row][:40]) if column[row] else 'empty'} in {table.unit} {table.lines[row]}. "
            "Correct it, or delete such rows."
        )
    return rows


def _negates(table: Table, index: int) -> bool:
    name = _word(table, index)
    if _QUALIFIER.fullmatch(name):
        return table.matches(index, f"{_NOT}|{_CAPITAL_NOT}")
    if name not in _NEGATED_NAMES:
        return False
    return any(_verdict(value) or re.search(_NOT, value) for value in table.column(index).values)


def _denial(table: Table, index: int) -> str:
    """The pattern of the cells that may deny their rows, or "" if the column has none."""
    name = _word(table, index)
    patterns = [_NOT, _DENIAL, *(cells for header, cells in _DENIAL_UNDER.items() if re.match(header, name))]
    pattern = "|".join(patterns)  # `_NOT` makes them all ignore case
    if not table.matches(index, pattern):
        return ""
    return pattern if len(table.column(index).values) <= _MOST_MARKS or table.matches(index, _NOT) else ""


def _word(table: Table, index: int) -> str:
    """Of `edge.negated` too, it is "negated"."""
    heading = table.heading(index)
    return word(heading.rpartition(".")[2] or heading)


def _called(table: Table, index: int) -> str:
    return repr(table.header[index]) if table.header else f"column {index + 1}"


def _verdict(cell: str) -> bool | None:
    cell = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    with suppress(ValueError):
        return {1.0: True, 0.0: False, -1.0: False}.get(-1 if cell in _MINUS_ONE else float(cell.replace(",", ".")))
    return VERDICTS.get(cell)
