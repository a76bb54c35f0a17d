"""A run's folder, its manifest, and the migrations from older formats."""
