"""Metrics, and the protocols that apply them to a relation's held-out facts."""
