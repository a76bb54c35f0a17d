"""What can be counted about a query's edge type in any graph. None of it depends on a name."""
