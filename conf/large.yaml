# For millions of facts: quick, with fewer facts for each relation's probabilities.
extends: quick
reasoner:
  without: [embedding, text]
  queries: 200
  max_paths: 100
  validation_facts: 100
flow:
  edges: 512
  answer_search: 1
