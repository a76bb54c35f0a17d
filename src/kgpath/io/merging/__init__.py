"""Making one of the entities, or of the relations, that a user has paired.

`chains` finds which name each is merged into. `names` combines what is known of them, `facts` renumbers the facts,
and `constraints` rewords those. `graphs` does all that to a `Source`, to a `Dataset` or to a run's graph.
"""
