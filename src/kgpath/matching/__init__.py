"""Finding the entities, or the relations, that are one thing under two names. It needs no labels.

1. Twins are planted. Some entities are split in two, in memory: their facts are dealt out, and one half gets a
   mistyped, shortened, reordered or unrelated name (`variants`). They show what a duplicate looks like in this graph.
2. `blocking` chooses the pairs to compare: those that share a form of a name, a neighbour or a value.
3. The `by_*` modules compare a pair's names, facts and attributes. `mixture` weighs each comparison by how twins differ
   from the graph's own pairs. A pair's reasons are the comparisons that moved its log-odds most.
4. `by_belief` asks the shipped network about the likeliest pairs, also where a run has a network of its own.

A likelier partner counts against a pair (`rivals`): J. Smith is not both John and Jane. The data's own held-out facts
are no evidence. Relations are compared by their names, by the facts that they repeat and by the entities at their ends.
"""
