"""`kgpath serve`: an HTTP API over a run, and a page for reviewing its facts."""
