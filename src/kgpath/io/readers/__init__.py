"""From the files, folders, stores and objects that people have to a `Source`.

`folders` chooses the files, and `formats` a reader for each. Every reader gives `NamedFacts`, most of them from a table
(`fact_tables`), perhaps through a query (`known`). `numbering` then numbers the facts of all files together.
"""
