# Ablation: every query gets the same, most frequent demonstrations.
extends: divine
rewards:
  sampling: static
