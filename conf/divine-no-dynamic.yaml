# Ablation: every query gets the same, most frequent demonstrations.
agent: deeppath
reward: divine
rewards:
  sampling: static
