"""Facts, their splits and views; the knowledge graph as packed edges; and search along its paths."""
