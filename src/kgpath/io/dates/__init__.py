"""The dates of facts: from a table's cells to occurrences, and how a dated graph is split."""
