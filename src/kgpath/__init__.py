"""kgpath."""
