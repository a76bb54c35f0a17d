# The reasoner on large budgets: a wider network with a wider search, trained for longer, and a larger embedding.
flow:
  width: 64
  frontier: 768
  edges: 4096
  epochs: 8
  min_queries: 80000
  max_queries: 1200000
embeddings:
  dim: 256
  epochs: 40
  max_steps: 40000
