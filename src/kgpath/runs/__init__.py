"""Settings, the pipeline from data to a run, and the run's folder."""
