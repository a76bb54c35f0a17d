# DIVINE with its paper's settings, on DeepPath unless --agent says otherwise.
agent: deeppath
reward: divine
rewards:
  package: 5
  sampling: dynamic
  hidden: 1024
  penalty: 5.0
  lr: 0.001
