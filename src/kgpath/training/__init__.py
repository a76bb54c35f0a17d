"""The stages from data to a run, here or on workers."""
