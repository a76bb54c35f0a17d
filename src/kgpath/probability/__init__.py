"""Turning the stack's scores into the probability that a fact is true."""
