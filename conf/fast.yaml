# The flow network alone, briefly trained on the CPU: the shortest way to a good ranking.
agent: none
device: cpu
own_fit: null
relation_facts: 0
reasoner:
  without: [linear, embedding, text]
  validation_facts: 20
  sampled_facts: 100
  control_facts: 300
  gap_entities: 300
  pooled_relations: 12
  pooled_queries: 16
  shortlist_above: 20000
flow:
  depths: [3]
  frontier: 160
  edges: 1024
  epochs: 0.22
  min_queries: 15000
  max_queries: 100000
