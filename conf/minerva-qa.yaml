# MINERVA as one policy for all relations (use with --relation all), with its paper's settings.
extends: minerva
policy:
  entity_size: 0
train:
  updates: 3000
