"""The knowledge graph, batched lookups in its edge table, and batched search."""
