"""Forecasts: the stack, asked about the next period of a history, and the probabilities of its answers."""
