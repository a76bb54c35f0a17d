"""Arrays, Numba kernels and torch helpers that know nothing of graphs."""
