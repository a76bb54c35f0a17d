"""A graph whose facts follow from what is said of its entities, and from nothing else."""

import numpy as np
import pandas as pd
from curated import SMALL, table

TOPICS = ["volcano lava magma", "violin cello sonata", "wheat barley harvest", "glacier frost snow"]
TOPICS += ["comet orbit nebula", "coral reef lagoon"]
SETTINGS = SMALL | {
    "text.width": 16,
    "text.batch_size": 128,
    "text.model": "ngrams",
    "reasoner.without": ["flow", "embedding"],
}


def library(books=240):
    """Facts, texts and numbers. A book's shelf goes by its topic, and it came out 30 years after its author's birth."""
    rng, rows, texts, numbers = np.random.default_rng(0), [], [], []
    for shelf, topic in enumerate(TOPICS):
        texts.append((f"shelf {shelf}", f"the place for all on {topic}"))
    for author in range(60):
        numbers.append((f"author {author}", "born", f"{1700 + 4 * author}-03-01"))
    for book in range(books):
        shelf, author = rng.integers(len(TOPICS)), rng.integers(60)
        rows += [(f"book {book}", "keptOn", f"shelf {shelf}"), (f"book {book}", "writtenBy", f"author {author}")]
        rows.append((f"book {book}", "boundIn", f"cloth {rng.integers(3)}"))
        texts.append(
            (f"book {book}", f"a study of {' and '.join(rng.choice(TOPICS[shelf].split(), 2, replace=False))}")
        )
        numbers.append((f"book {book}", "published", f"{1730 + 4 * author + rng.integers(2)}-06-01"))
    columns = ["entity", "attribute", "value"]
    return table(rows), pd.DataFrame(texts, columns=["id", "text"]), pd.DataFrame(numbers, columns=columns)
