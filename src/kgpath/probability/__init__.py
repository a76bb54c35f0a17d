"""Turning the stack's scores into the probability that a fact is true, given that the graph lacks it.

Start with `formula`. The other modules supply its inputs, or fit it:

    distribution        a query's softmax over its new answers, and the formula's features
    cardinality         how many answers a query still lacks
    constraints         the weight of a fact that breaks what its relation nearly always obeys
    patterns            rules that nearly always hold, whose exceptions give the
    missing_share       share of true facts that the graph lacks
    calibration         the fit, from positive and unlabelled facts
    cold_start          the same for entities that have a text and no edge
    shipped             what stands in for the formula and the cardinality model where validation facts are few
    peers, rules        its counted inputs
    perceptron          its function of them
    correction          what reviewers' decisions add to any formula's log-odds
    labels              those decisions, with the probabilities that they were made on
    correction_fit      the fit of the one to the other
    rated_query         one query's answers, each by the formula that applies to it
    calibrated          all of that for one relation: what the rest of kgpath asks
    relations           which relations are worth asking about a pair of entities
"""
