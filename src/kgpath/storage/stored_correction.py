"""The correction that an updated run has stored, as it applies to the graph that is asked."""

from dataclasses import replace
from functools import cached_property

from kgpath.graph.dataset import Dataset
from kgpath.probability.calibrated import CalibratedStack
from kgpath.probability.correction import Correction
from kgpath.storage.folder import RunFolder
from kgpath.storage.same_graph import continues

CORRECTION_FILE = "predictors/correction.safetensors"


def read_correction(folder: RunFolder) -> Correction | None:
    """None for a run that has taken in no decision."""
    if CORRECTION_FILE not in folder.checksums:
        return None
    return Correction.from_arrays(folder.read_arrays(CORRECTION_FILE))


class AppliedCorrection:
    """For `data`, which is the graph that the run in `folder` was `trained_on`, or one that it was moved to."""

    def __init__(self, folder: RunFolder, trained_on: Dataset, data: Dataset) -> None:
        self._folder = folder
        self._trained_on = trained_on
        self._data = data

    @cached_property
    def correction(self) -> Correction | None:
        """Decisions say nothing of another graph."""
        correction = read_correction(self._folder)
        if correction and self._data is not self._trained_on and not continues(self._data, self._trained_on):
            return None
        return correction

    def corrected(self, model: CalibratedStack) -> CalibratedStack:
        return replace(model, correction=self.correction.curve(model.relation)) if self.correction else model
