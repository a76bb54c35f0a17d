"""What a run says about itself."""

import hashlib
from typing import Any

from kgpath.config.members import Member
from kgpath.graph.dataset import Dataset
from kgpath.support.settings import Settings


class DataOrigin(Settings):
    """Where a run's data came from.

    Attributes:
        read_with: The options that `load` was given, such as `columns`, `names` and `leave_out`.
        files: Where it was read from, so that no result is written over it.
    """

    name: str
    fingerprint: str
    read_with: dict[str, Any]
    split_seed: int
    files: list[str]

    @classmethod
    def of(cls, data: Dataset) -> "DataOrigin":
        files = list(data.files)
        return cls(
            name=data.name, fingerprint=data.fingerprint, read_with=data.read_with, split_seed=data.seed, files=files
        )


class Manifest(Settings):
    """`run.json`, less its format version and checksums.

    Attributes:
        settings: The whole `Config`.
        chosen_settings: The keys that the user chose.
        relations: The ids of the relations that were asked for.
        members: Those of the stack. A predictor that is not listed is off in this run.
        versions: Of Python and the packages that trained it.
    """

    settings: dict[str, Any]
    chosen_settings: list[str]
    data: DataOrigin
    relations: list[int]
    all_relations: bool
    members: list[Member]
    versions: dict[str, str]

    @property
    def job(self) -> str:
        """A hash of the work that makes the run. How the data and the settings were spelled has no part in it."""
        job = self.model_dump_json(exclude={"chosen_settings": True, "data": {"name", "read_with", "files"}})
        return hashlib.sha256(job.encode()).hexdigest()
