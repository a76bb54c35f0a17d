"""Finding and applying relation paths, ranking answers with them, and explaining the result."""
