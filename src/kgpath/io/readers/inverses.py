"""Relations that only repeat another backwards. kgpath walks both ways, and they would give answers away."""

import re
from dataclasses import replace

import numpy as np

from kgpath.io.report import Report
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints, distinct, no_rows, without
from kgpath.support.messages import notice

_MARKS = "inv|inverse|rev|reverse"
_PATTERNS = (rf"(.+)[_ .-](?:{_MARKS})", r"(.+)(?:\^-1|⁻¹)", rf"(?:{_MARKS})[_ .-](.+)", "_(.+)")


def fold_inverses(source: Source, evidence: Ints, report: Report) -> Source:
    """Turn exact inverses into the facts they mirror, and add `evidence` to the training facts.

    Neither brings a held-out fact into training.
    """
    keys = source.relations.keys
    target = np.arange(len(keys))
    folded: list[str] = []
    kept: list[str] = []
    if suspects := _suspects(source):
        tables = [_by_relation(rows, len(keys)) for rows in (source.facts, evidence, _held_out(source))]
        for inverse, base in suspects:
            if target[base] == base and target[inverse] == inverse:
                mirrors = _mirrors([pairs[base] for pairs in tables], [pairs[inverse][:, ::-1] for pairs in tables])
                if mirrors:
                    folded.append(f"{keys[inverse]!r} and {keys[base]!r}")
                    target[inverse] = base
                else:
                    kept.append(f"{keys[inverse]!r} and {keys[base]!r}")
    if folded:
        notice(f"Inverses folded: {len(folded):,} (such as {folded[0]}, which mirror each other exactly).")
    if kept:
        notice(f"{kept[0]} do not mirror each other exactly, so both stay.")
    if not folded and not len(evidence):
        return source

    stays = target == np.arange(len(keys))
    new_id = (stays.cumsum() - 1)[target]

    def convert(rows: Ints) -> Ints:
        ends = np.where(stays[rows[:, 1], None], rows[:, [0, 2]], rows[:, [2, 0]])
        return np.column_stack([ends[:, 0], new_id[rows[:, 1]], ends[:, 1], rows[:, 3:]])

    is_forward = stays[source.facts[:, 1]]
    if folded:
        report.dropped["inverses"] += int(np.sum(~is_forward))
    added = without(convert(np.concatenate([source.facts[~is_forward], evidence])), convert(_held_out(source)))
    valid, test = (None if rows is None else distinct(convert(rows)) for rows in (source.valid, source.test))
    return replace(
        source,
        relations=source.relations.take(np.flatnonzero(stays).tolist()),
        facts=distinct(np.concatenate([convert(source.facts[is_forward]), added])),
        valid=valid,
        test=test,
        labelled={split: convert(rows) for split, rows in source.labelled.items()},
    )


def _held_out(source: Source) -> Ints:
    return np.concatenate([no_rows(3), *(rows for rows in (source.valid, source.test) if rows is not None)])


def _suspects(source: Source) -> list[tuple[int, int]]:
    """Each relation that is named as the inverse of another, with that other. Shorter names come first."""
    ids = {key: i for i, key in enumerate(source.relations.keys)}
    keys = sorted(ids, key=lambda key: (len(key), key))
    matches = (re.fullmatch(pattern, key, re.IGNORECASE) for key in keys for pattern in _PATTERNS)
    return [(ids[match[0]], ids[match[1]]) for match in matches if match and match[1] in ids]


def _by_relation(facts: Ints, count: int) -> list[Ints]:
    """Each relation's (head, tail) pairs."""
    sizes = np.bincount(facts[:, 1], minlength=count)
    return np.split(facts[np.argsort(facts[:, 1]), ::2], sizes.cumsum()[:-1])


def _mirrors(forward: list[Ints], backward: list[Ints]) -> bool:
    """Whether two relations have the same pairs. Each comes as its training, evidence and held-out pairs.

    Data sets often add inverses to the training facts or to the evidence only, so those count alone too.
    """
    held_out = np.concatenate([forward[2], backward[2]])
    for tables, ignored in ((slice(3), no_rows(2)), (slice(2), held_out), (slice(1, 2), held_out)):
        pairs, reversed_pairs = (
            distinct(without(np.concatenate(side[tables]), ignored)) for side in (forward, backward)
        )
        if len(pairs) and np.array_equal(pairs, reversed_pairs):
            return True
    return False
