"""Making one of the entities, or of the relations, that a user has paired.

`chains` finds which name each is merged into. `names` combines what is known of them, `facts` renumbers the facts,
and `constraints` rewords those. `graphs` does all that to a `Source`, to a `Dataset` or to a run's graph.

Facts that become equal are one, and held out if either was. A fact that becomes both true and false is false, unless
a benchmark's label made it so. A merged entity has all types and texts, but the display name and the numbers of the
one that is kept, where that has any. kgpath's own split is drawn after merging.
"""
