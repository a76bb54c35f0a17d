# Plain AttnPath: no forced steps, and the same regularisation for every relation.
extends: attnpath-msrr
train:
  scale_by_difficulty: false
