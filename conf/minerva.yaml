# MINERVA for one relation, with its paper's settings for NELL-995.
# For FB15k-237 the paper sets the entropy weight to 0.02.
agent: minerva
policy:
  relation_size: 100
  entity_size: 100
walk:
  max_steps: 3
  hub_cap: 199
  beam_width: 100
  beam_score: best
train:
  updates: 100
  queries: 128
  walks: 20
  lr: 0.001
  clip: 5.0
  baseline: batch
  entropy: 0.05
