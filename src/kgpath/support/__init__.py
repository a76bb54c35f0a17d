"""Helpers that know nothing of graphs: errors, messages, files, settings and stored arrays."""
