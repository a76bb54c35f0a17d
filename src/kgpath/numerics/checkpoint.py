"""Progress that is kept on disk now and then, so that interrupted training resumes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kgpath.support.errors import InputError
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, read_arrays, write_arrays


class Checkpoint:
    """The `state` of some training as arrays, which `load` takes back."""

    INTERVAL_SECONDS = 20.0

    def __init__(self, path: Path | None, state: Callable[[], Arrays], load: Callable[[Arrays], object]) -> None:
        self.path = path
        self._state = state
        self._load = load
        self._saved_at = time.monotonic()

    def restore(self) -> dict[str, Any]:
        """Load the last checkpoint, and return the progress saved with it; empty if there is none."""
        if self.path is None or not self.path.exists():
            return {}
        try:
            arrays, progress = read_arrays(self.path)
            self._load(arrays)
        except (InputError, KeyError):
            notice(f"The checkpoint {self.path} is damaged, so this stage starts again.")
            return {}
        notice("Resuming from a checkpoint.")
        return progress

    def save_if_due(self, **progress: Any) -> None:
        if self.path is not None and time.monotonic() - self._saved_at >= self.INTERVAL_SECONDS:
            write_arrays(self.path, self._state(), **progress)
            self._saved_at = time.monotonic()
