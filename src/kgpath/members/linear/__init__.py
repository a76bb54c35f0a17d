"""The linear reasoner: a weighted sum of paths, rules that name an entity, and popularity."""
