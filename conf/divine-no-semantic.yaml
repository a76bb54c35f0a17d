# Ablation: demonstrations are padded by frequency, not by semantic matching.
extends: divine
rewards:
  sampling: frequency
