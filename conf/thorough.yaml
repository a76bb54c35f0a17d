# The reasoner with four networks that train longer and search twice as widely, a larger embedding, and more facts for each fit.
reasoner:
  full_fits: 120
  reach: 6000
flow:
  networks: 4
  epochs: 6
  max_queries: 1400000
  answer_search: 2
embeddings:
  dense_factor: 3
  epochs: 24
