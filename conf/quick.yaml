# The reasoner alone, without embeddings and on small budgets: a first look in seconds, or a very large graph.
agent: none
reasoner:
  without: [embedding]
  max_length: 3
  queries: 400
  candidates: 32
  l2: 20.0
