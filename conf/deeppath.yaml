# DeepPath with its paper's settings.
agent: deeppath
walk:
  max_steps: 50
  path_walks: 1
  path_dropout: 0.0
  path_homing: false
train:
  teacher_updates: 500
  teacher_pairs: 500
  teacher_paths: 5
  teacher_detour: true
  teacher_after_miss: 1.0
  updates: 300        # one episode each
  queries: 1
  walks: 1
  lr: 0.001
  clip: null
  baseline: none
  standardise: false
  mean_over_steps: false
  invalid_penalty: 0.05
