"""The stored facts that the rest of the graph speaks against, what is wrong with each, and how to repair it.

    screening    which facts of a large graph are judged in full
    guesses      which of them get a search for that
    judges       the relations' models, with their `habits`, in graphs that lack some suspects
    beliefs      how much the graph believes a fact that it lacks, or is taken to lack
    distance     what it says of a fact that its ends are far apart
    mistakes     how well each kind of mistake explains a fact
    rewrites     the facts between the same two entities that a fact may stand for
    conflicts    the doubt that a wrong fact casts on its neighbours is taken back
    breaches     the facts that are to blame for a broken constraint
    findings     all of that, in order
    repairs      the facts that should take a fact's place
    drafts       the list so far, for someone who watches
    listing      the rows
    history      those of the facts that have ended

docs/methods/audit.md gives the method as a whole.
"""

from kgpath.answering.auditing.listing import audited, audited_each, doubtful_facts

__all__ = ["audited", "audited_each", "doubtful_facts"]
