# What `train --forecast` takes by default: the forecasts' own network, and the instant reasoner for other questions.
extends: instant
forecast:
  epochs: 1.0
