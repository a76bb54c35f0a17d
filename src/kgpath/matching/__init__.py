"""Finding the entities, or the relations, that are one thing under two names."""
