# Ablation: demonstrations are padded by frequency, not by semantic matching.
agent: deeppath
reward: divine
rewards:
  sampling: frequency
