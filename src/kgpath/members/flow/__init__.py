"""Attention flow: a network that pours a unit of mass into a query's entity and scores what the mass reaches."""
