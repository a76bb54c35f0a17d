"""A graph's facts under merged names."""

import numpy as np

from kgpath.graph.dataset import SPLITS
from kgpath.graph.facts import LABELLED, NO_FACTS, Facts, Parts
from kgpath.graph.names import Names
from kgpath.graph.views import Protocol
from kgpath.io.report import Report, counted, sentence
from kgpath.numerics.arrays import Ints, Mask


def merged_parts(
    parts: Parts, protocol: Protocol, before: tuple[Names, Names], directed_ids: tuple[Ints, Ints], report: Report
) -> Parts:
    """The parts with the new ids of the entities and the relations. Splits may now overlap, or hold a refuted fact.

    A fact between two entities that are now one is dropped: it said how the two relate, and not that one has a loop.
    """
    renumbered = {name: facts.translated(*directed_ids) for name, facts in parts.items()}
    is_contradicted = _contradicted(renumbered, protocol)
    was_contradicted = _contradicted(parts, protocol)
    merged = {}
    loops = [NO_FACTS]
    repeats = 0
    labels = 0
    for name, facts in renumbered.items():
        is_loop = (facts.head == facts.tail) & (parts[name].head != parts[name].tail)
        if name in is_contradicted:
            is_dropped = is_contradicted[name] & ~was_contradicted[name] & ~is_loop
            labels += int(is_dropped.sum())
            is_kept = ~(is_loop | is_dropped)
            facts = facts.take(is_kept)
            # The data's own repeated pairs stay unless merging adds to them, since published figures count them.
            has_new_repeats = len(facts.distinct()) < len(parts[name].take(is_kept).distinct())
            merged[name] = facts.distinct() if has_new_repeats else facts
            continue
        merged[name] = facts.take(~is_loop).distinct()
        if name in SPLITS:
            loops.append(parts[name].take(is_loop))
            repeats += int(np.sum(~is_loop)) - len(merged[name])

    report.drop("equal once merged", repeats, f"Dropped {counted(repeats, 'fact')} that merging made equal to another.")
    _report_loops(Facts.joined(*loops), *before, report)
    text = f"Dropped {counted(labels, 'labelled pair')} that merging made false and true, or also held out."
    report.drop("labels in doubt once merged", labels, text)
    return merged


def _contradicted(parts: Parts, protocol: Protocol) -> dict[str, Mask]:
    """Of each labelled part, the true rows that a later split has, and the false ones that are true by then.

    A benchmark's false pairs are often drawn at random, so they yield. But no later split may shape them.
    """
    true = []
    for split in SPLITS:
        own = parts.get(split, NO_FACTS) if protocol == "standard" else NO_FACTS
        labelled = parts.get(LABELLED + split)
        true.append([own] if labelled is None else [own, labelled.with_truth(True)])
    found = {}
    for position, split in enumerate(SPLITS, 1):
        labelled = parts.get(LABELLED + split)
        if labelled is not None:
            so_far = Facts.joined(*(facts for tables in true[:position] for facts in tables))
            later = Facts.joined(NO_FACTS, *(facts for tables in true[position:] for facts in tables))
            found[LABELLED + split] = np.where(labelled.truth, labelled.among(later), labelled.among(so_far))
    return found


def _report_loops(loops: Facts, entities: Names, relations: Names, report: Report) -> None:
    facts = (
        (entities.keys[head], relations.keys[relation], entities.keys[tail])
        for head, relation, tail in loops.triples.tolist()
    )
    if len(loops):
        text = f"Dropped {counted(len(loops), 'fact')} between entities that are now one, such as "
        report.drop("loops once merged", len(loops), f"{text}{sentence(min(facts))}.")
