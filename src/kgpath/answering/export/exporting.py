"""What a run holds, for other programs: its entities' vectors, and its splits."""

from pathlib import Path

import numpy as np
import pandas as pd

from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.eras import periods_by_time
from kgpath.graph.facts import Facts
from kgpath.graph.names import Names
from kgpath.graph.timeline import Timeline
from kgpath.io.dates.columns import DATE_COLUMNS, date_columns, unit_suffix
from kgpath.io.export import delimited_text
from kgpath.io.left_out import ROLES
from kgpath.members.embedding import ComplEx, TransE
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.numerics.arrays import Floats, Ints, no_rows
from kgpath.storage.outputs import check_output
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice


def vector_table(run: StoredRun) -> pd.DataFrame:
    """The `id` and `name` of each entity that was trained on, and its vector in the columns `v0`, `v1` and so on."""
    source, vectors = _vectors(run)
    notice(f"The vectors are {source}.")
    entities = run.trained_on.entities
    count = len(vectors)
    names = pd.DataFrame({"id": entities.keys[:count], "name": entities.shown[:count]})
    return names.join(pd.DataFrame(vectors).add_prefix("v"))


def _vectors(run: StoredRun) -> tuple[str, Floats]:
    """Whose vectors they are, in words, and the vectors, `[entities, width]`."""
    run.require_trust("predictor")
    members = run.stacks.unweighted().members
    embedding = members.get("embedding")
    if isinstance(embedding, ComplEx):
        return "ComplEx's, with each real part before its imaginary part", embedding.entities
    if isinstance(embedding, TransE):
        return "TransE's", embedding.entities
    for name in filter(run.folder.has_embedding, ("transe", "transd", "conve", "transh", "transr")):
        return f"those of the agent's {name}", run.embedding(name).entities
    network = members.get("flow")
    if isinstance(network, AttentionFlow):
        graph = run.trained_on.training_graph
        signatures = network.signatures(graph)[: graph.connected.max() + 1]
        return "the flow network's signatures, since the run has no embedding", signatures
    raise InputError("This run has no vectors. Train again, and do not leave `embedding` out.")


def split_files(run: StoredRun, folder: Path) -> dict[Path, bytes]:
    """Files of head, relation and tail, as `train --data` and PyKEEN read them. False facts have files of their own."""
    data = run.trained_on
    tables = {split: getattr(data, split) for split in SPLITS}
    for split in SPLITS:
        labelled = data.labelled.get(split, no_rows(4))
        false = labelled[labelled[:, 3] == 0, :3]
        if split == "train":
            false = np.concatenate([false, data.refuted])
        if len(false):
            tables[f"{split}_negatives"] = false
    lines = {name: _lines(data, facts) for name, facts in tables.items()} | _dated_splits(data)
    files = {folder / f"{name}.txt": content for name, content in lines.items()}
    for file, content in files.items():
        check_output(file, trained_on=run.sources, option="splits")
        if file.exists() and not (file.is_file() and file.read_bytes() == content):
            raise InputError(f"{file} exists, and would be lost. Choose another folder for {argument('splits')}.")
    if data.protocol == "tasks":
        notice("In this run a task sees the held-out facts of the others. A run on these files will not.")
    return files


def fact_table(data: Dataset, facts: Ints) -> pd.DataFrame:
    """Facts `[N, 3]` under the keys that the data uses."""
    columns = zip(names_by_role(data).items(), facts.T, strict=True)
    return pd.DataFrame({role: np.array(list(names.keys), object)[ids] for (role, names), ids in columns})


def facts_as_read(data: Dataset) -> pd.DataFrame:
    """Every fact, with any dates, display names and types, in columns that are named after their roles."""
    facts = fact_table(data, data.facts) if data.dating is None else occurrence_table(data, data.occurrences())
    return with_descriptions(data, facts, "name")


def occurrence_table(data: Dataset, occurrences: Facts) -> pd.DataFrame:
    """A `fact_table` with their dates as they were given."""
    return _with_unit(data, fact_table(data, occurrences.triples).assign(**date_columns(occurrences.dates)))


def with_date_columns(data: Dataset, facts: pd.DataFrame) -> pd.DataFrame:
    """A `fact_table` with a row for each occurrence of its facts, even of those that were left out of the graph."""
    tables = []
    if data.timeline is not None:
        tables.append(fact_table(data, data.timeline.triples).assign(**date_columns(data.timeline.facts.dates)))
    if data.left_out is not None and not set(DATE_COLUMNS).isdisjoint(data.left_out.column_names):
        tables.append(data.left_out.to_pandas().query("not refuted").drop(columns="refuted"))
    if not tables:
        return facts
    return _with_unit(data, facts.merge(pd.concat(tables).drop_duplicates(), how="left", on=ROLES).fillna(""))


def _with_unit(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """With the unit in the headings of its dates, if they would be misread without."""
    columns = [name for name in DATE_COLUMNS if name in table]
    suffix = unit_suffix(
        list(pd.unique(table[columns].to_numpy().ravel())), data.dating.calendar.unit if data.dating else ""
    )
    return table.rename(columns={name: name + suffix for name in columns})


def with_descriptions(data: Dataset, facts: pd.DataFrame, name_suffix: str) -> pd.DataFrame:
    """A `fact_table` with further columns, such as `head_type`, for the display names and types that the data has."""
    for role, names in names_by_role(data).items():
        for suffix, values in ((name_suffix, names.labels), ("type", names.types)):
            if values is not None and any(values):
                facts[f"{role}_{suffix}"] = facts[role].map(dict(zip(names.keys, values, strict=True))).fillna("")
    return facts


def names_by_role(data: Dataset) -> dict[str, Names]:
    return dict(zip(ROLES, (data.entities, data.relations, data.entities), strict=True))


def _dated_splits(data: Dataset) -> dict[str, bytes]:
    """The file of each split of dated data. It has a header, and history is among the training facts."""
    if data.dating is None:
        return {}
    timeline = Timeline(data.occurrences(), data.dating)
    if data.is_split_by_time:
        sides = periods_by_time(timeline)
    else:
        sides = timeline.split.copy()
        for split in set(data.visibility().predict.parts) & set(SPLITS):
            sides[(timeline.split == 0) & timeline.facts.among(data.parts[split])] = SPLITS.index(split)
    table = occurrence_table(data, timeline.facts)
    rows = {split: [table.columns, *table[sides == side].to_numpy().tolist()] for side, split in enumerate(SPLITS)}
    return {split: delimited_text(lines, "\t", "\n").encode() for split, lines in rows.items()}


def _lines(data: Dataset, facts: Ints) -> bytes:
    # At the top of a file, a line that starts with "# " would be a comment.
    rows = sorted(fact_table(data, facts).to_numpy().tolist(), key=lambda row: row[0].startswith("# "))
    return delimited_text(rows, "\t", "\n").encode()
