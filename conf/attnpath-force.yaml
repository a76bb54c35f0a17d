# AttnPath Force: the whole method, with the paper's settings for NELL-995.
# For FB15k-237 the paper sets both dropout rates to 0.15.
agent: attnpath
walk:
  max_steps: 50
  force: true
  path_homing: false
train:
  updates: 500        # one episode each, as in Algorithm 1
  queries: 1
  walks: 1
  lr: 0.001
  entropy: 0.0
  clip: null
  baseline: none
  standardise: false
  mean_over_steps: false
  invalid_penalty: 1.0
  l2: 0.005
  dropout: 0.1
  action_dropout: 0.1
  scale_by_difficulty: true
