"""Forecasts: the stack, asked about the next period of a history, and the probabilities of its answers.

The stack has two members, neither of which names an entity. `history` keeps decaying counts of the fact itself, of the
pair's other facts, of short walks and of answers, and a perceptron turns them into a score. It sees neither the
relations of a longer walk nor their exact ages, so it can overrate a stale one. `flow` is the network, trained from
nothing on edges that each have a band of age.

The stack says which answer a query will have, if it has any. `odds` turns that share into a probability, by how active
the head has been and by how busy such a period is (`volume`), so a season bears on all facts alike.

Where kgpath makes the split, the number of later facts moves the cuts, and so bears on the weights of a new training.
"""
