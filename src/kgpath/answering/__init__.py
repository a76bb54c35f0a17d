"""Questions to a stored run, answered without torch."""
