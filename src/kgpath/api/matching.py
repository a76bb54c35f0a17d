"""`kgpath.duplicates`."""

from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.api.duplicate_table import check_listing, duplicates_of
from kgpath.api.outputs import check_file, check_table
from kgpath.api.run import Run
from kgpath.api.sources import graph_or_run, write_result
from kgpath.io.reading import Reading
from kgpath.io.report import counted
from kgpath.support.messages import notice


def duplicates(
    source: Any,
    *,
    of: str = "entities",
    top: int | None = None,
    min_probability: float | None = None,
    reviews: Any = None,
    text_model: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """The pairs that are probably one thing under two names, likeliest first. Nothing is trained.

    Args:
        source: A run, with the `options` of `Run.on`; or a graph, with those of `load`.
        of: "entities" or "relations".
        top: The most pairs. With neither this nor `min_probability`, it lists all that are likelier than not.
        reviews: Decisions to learn from: the review page's file, or a table of pairs with a `verdict`.
            For a run, the default is the page's file beside it.
        text_model: A sentence-transformers model for what names mean, or "ngrams" to compare only their spelling.
        out: A file for the table, which `merge=` reads. In RDF, a pair is an `owl:sameAs`.
        overwrite: Replace `out` even if kgpath did not write it, or it was edited since.

    Returns:
        A row for each pair: the `first`, which a merge keeps, and the `second`; their `first_id` and `second_id`; the
        `probability`; and the reasons `for` and `against`. Two relations may also be each other's `inverse`.
    """
    check_listing(of, top, min_probability)
    path = None if out is None else Path(out).expanduser()
    if path:
        check_table(path, [source, reviews, *options.values()], of_facts=False, of_pairs=True)
        check_file(path, None, overwrite)
    found = graph_or_run(source, options)
    if isinstance(found, Run):
        table = found.duplicates(
            of=of, top=top, min_probability=min_probability, reviews=reviews, text_model=text_model
        )
    else:
        reading = Reading().with_options(encoding=options.get("encoding"), separator=options.get("separator"))
        table = duplicates_of(found, of, top, min_probability, reviews, text_model, reading)
    if path:
        write_result(found, table, path, overwrite)
        notice(f"Wrote {counted(len(table), 'pair')} to {out}.")
    return table
