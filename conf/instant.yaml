# The shipped network as it is: answers in seconds, on any graph, with nothing trained by gradient.
agent: none
device: cpu
own_fit: null
relation_facts: 0
patience: 200
reasoner:
  without: [linear, embedding, text, numbers]
  validation_facts: 20
  sampled_facts: 100
  control_facts: 300
  gap_entities: 300
  pooled_relations: 12
  pooled_queries: 16
  shortlist_above: 20000
flow:
  epochs: 0
  frontier: 192
  edges: 3072
forecast:
  epochs: 0
