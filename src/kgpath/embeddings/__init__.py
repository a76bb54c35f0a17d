"""PyKEEN models, their fast training loop and their cache."""
