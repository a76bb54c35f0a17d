# The reasoner alone, without an embedding and on small budgets: a first look, or a very large graph.
agent: none
reasoner:
  without: [embedding]
  max_length: 3
  queries: 400
  candidates: 32
  l2: 20.0
  pooled_relations: 12
flow:
  depths: [4]
  frontier: 192
  min_queries: 15000
  max_queries: 40000
text:
  max_steps: 600
