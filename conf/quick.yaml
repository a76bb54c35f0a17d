# The reasoner alone, without embeddings and on small budgets: a first look in seconds, or a very large graph.
agent: none
reasoner:
  without: [embedding]
  max_length: 3
  max_paths: 50
  mining_budget: 1000
  step_budget: 100
  queries: 100
  candidates: 32
