"""A run's next graph: its source as it is now, with what users and reviewers have said of it, on the same split.

`pairs` merges names, among them the `renames`, and `edits` applies the words on facts, in all their `spellings`.
`given` reads some of those. `sides` then gives each fact its side of the split, by `same_facts`, and `descriptions`
keeps what the new source does not say of the entities.
"""

from kgpath.io.updating.sides import succeeding

__all__ = ["succeeding"]
