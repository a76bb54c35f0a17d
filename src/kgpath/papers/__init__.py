"""The tables and figures of both papers, made again."""
