"""Pretraining the one network that answers on any graph."""
