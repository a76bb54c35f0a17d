"""Sharing work among threads, local processes and a Dask cluster."""
