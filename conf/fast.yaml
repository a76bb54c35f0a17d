# The flow network alone, briefly trained on the CPU: the shortest way to a good ranking.
agent: none
device: cpu
reasoner:
  without: [linear, embedding, text]
  validation_facts: 20
  gap_entities: 300
  pooled_queries: 16
  shortlist_above: 20000
flow:
  depths: [3]
  frontier: 64
  edges: 512
  answer_search: 2
  epochs: 0.2
  min_queries: 15000
  max_queries: 100000
