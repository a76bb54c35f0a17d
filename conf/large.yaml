# For millions of facts: quick, with a narrower search, and with fewer facts to fit and score each relation.
extends: quick
scored_facts: 200
reasoner:
  without: [embedding, text]
  queries: 200
  max_paths: 100
  validation_facts: 100
flow:
  frontier: 128
  edges: 1024
