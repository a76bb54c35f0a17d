"""A run's typed settings, and the classes that they name."""
