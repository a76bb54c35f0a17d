# AttnPath MS/RR: regularisation scaled by difficulty, but no forced steps.
extends: attnpath-force
walk:
  force: false
