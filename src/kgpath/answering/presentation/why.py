"""Why a fact has its probability, in words that need no glossary. A row is a whole `Explanation`, as a dict."""

from kgpath.answering.presentation.plain_text import Row, edge_dates, percent, reasons_by_kind

_SLIGHT = 0.1
"""A reason that adds less moves the odds by about a tenth at most, which is not worth a sentence. A round number."""

_FACTS_QUOTED = 3
"""A longer chain is named by the entities that it passes."""

_VERY_UNLIKELY = 0.01

_PARTS = {
    "paths": "chains of facts that often go with such a fact",
    "rules": "facts that often go with this very head or tail",
    "popularity": "how often the tail is an answer",
    "flow": "chains of facts that the network followed",
    "signature": "whether the tail has the kinds of facts that answers have",
    "embedding": "how well the two fit, by all of their facts",
    "recurrence": "how often, and how lately, it has happened before",
    "text": "how their texts read",
    "similarity": "how alike their texts are",
    "alike": "the facts of entities with a similar text",
    "mentions": "whether the head's text names the tail",
    "mentioned": "whether the tail's text names the head",
    "numbers": "their numbers and dates",
    "types": "the tail's type",
    "baseline": "the head's other answers, and whether it seems to lack one",
}


def why_text(row: Row) -> str:
    """One sentence: the heaviest evidence for the fact or against it, or that there is none."""
    reasons = all_reasons(row)
    supporting = [reason for reason in reasons if reason["weight"] >= _SLIGHT]
    opposing = [reason for reason in reasons if reason["weight"] <= -_SLIGHT]
    aside = "Apart from being stored itself, " if row["known"] else ""
    is_likely = row["probability"] >= 0.5
    if opposing and not is_likely and sum(reason["weight"] for reason in reasons) < 0:
        said = f"more speaks against it than for it, above all {_evidence(opposing[-1], row)}"
    elif supporting:
        said = f"the best evidence for it is {_best_evidence(supporting, row)}{_reservation(row)}"
    else:
        said = _without_evidence(row, reasons)
    return f"{aside}{said}." if aside else f"{said[0].upper()}{said[1:]}."


def all_reasons(row: Row) -> list[Row]:
    """The routes, rules and attributes, heaviest first."""
    reasons = [reason for of_kind in reasons_by_kind(row).values() for reason in of_kind]
    return sorted(reasons, key=lambda reason: -reason["weight"])


def weighty(reasons: list[Row]) -> list[Row]:
    """Those that weigh at least a hundredth of what the heaviest does, for the fact or against it."""
    heaviest = max((abs(reason["weight"]) for reason in reasons), default=0)
    return [reason for reason in reasons if abs(reason["weight"]) >= heaviest / 100]


def share_text(reason: Row, row: Row) -> str:
    """How much one of the row's reasons counts, beside all that speak for the fact."""
    if reason["weight"] <= 0:
        return "counts against it" if reason["weight"] else "counts for nothing"
    total = sum(other["weight"] for other in all_reasons(row) if other["weight"] > 0)
    return f"{percent(reason['weight'] / total)} of the evidence"


def record_text(reason: Row) -> str:
    """How often a path or a rule has been right. It is empty where that was not counted."""
    if not (reason["edges"] and reason["predicted"]):
        return ""
    return f"borne out in {reason['support']:,} of {reason['predicted']:,} cases"


def part_text(part: str) -> str:
    """What a part of a score stands for."""
    return _PARTS.get(part, "a further predictor")


def _best_evidence(supporting: list[Row], row: Row) -> str:
    """An attribute, such as a type, often weighs most and says little. So the best stored facts are named too."""
    best = supporting[0]
    stored = next((reason for reason in supporting if reason["edges"]), best)
    if stored is best:
        return _evidence(best, row) + (f", a pattern {record_text(best)}" if record_text(best) else "")
    return f"{_evidence(best, row)}, along with the fact {_evidence(stored, row)}"


def _evidence(reason: Row, row: Row) -> str:
    """A noun phrase."""
    if reason["part"] == "similarity":
        return _PARTS["similarity"]
    if reason["part"] == "alike" or not reason["edges"]:
        return f"that {reason['rule']}"
    if list(map(tuple, reason["edges"])) == [(row["head"], row["relation"], row["tail"])]:
        return f"that it has happened before{edge_dates(reason)[0]}"
    if len(reason["edges"]) > _FACTS_QUOTED:
        passed = _joined(reason["entities"][1:-1])
        return f"that a chain of {len(reason['edges'])} facts joins the two, through {passed}"
    facts = [
        f'"{head} {relation} {tail}"{dates}'
        for (head, relation, tail), dates in zip(reason["edges"], edge_dates(reason), strict=True)
    ]
    return f"that the graph has {_joined(facts)}"


def _reservation(row: Row) -> str:
    if row["probability"] >= 0.5:
        return ""
    if row["probability"] >= _VERY_UNLIKELY or row["known"]:
        return ", which is not enough to make it likely"
    return ", but it is still very unlikely"


def _without_evidence(row: Row, reasons: list[Row]) -> str:
    weights = [reason["weight"] for reason in reasons if reason["weight"] > 0]
    if sum(weights) >= _SLIGHT:
        return f"it has only slight hints in its favour, {len(weights):,} in all{_reservation(row)}"
    amount = "hardly any" if weights else "no"
    return f"{amount} fact in the graph speaks for it, so its probability rests on what is usual for such entities"


def _joined(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
