"""A user's condition on the entities, in DuckDB's SQL: `syntax` reads it, and `evaluating` tests each entity."""
