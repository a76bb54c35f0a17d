"""`python -m kgpath`."""

from kgpath.cli import main

main()
