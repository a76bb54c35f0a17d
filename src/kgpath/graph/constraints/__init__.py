"""What a graph must obey, or nearly always does: the constraints, their checks, and how they are mined."""
