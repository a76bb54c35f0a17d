"""Training history as TensorBoard event files."""

import re
from pathlib import Path

from kgpath.support.errors import InputError
from kgpath.support.files import writing
from kgpath.viz.selection import OneRun, Relations, opened, subjects, trained


def write_tensorboard(run: OneRun, folder: str | Path, *, relation: Relations = None) -> Path:
    """Write each relation's `Run.history` to a folder of its own under `folder`, and return `folder`."""
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise InputError(
            "TensorBoard is not installed. Install the extra: pip install 'kgpath[tensorboard]'."
        ) from error
    run = opened(run)
    folder = Path(folder).expanduser()
    for _, _, name in trained(subjects(run, relation)):
        history = run.history(relation=name)
        # A name may hold anything, `../` included. The id keeps apart those that differ only in such signs.
        words = re.sub(r"\W+", "-", name)[-60:].strip("-")
        place = folder / f"{run.data.relations.find(name)}-{words}"
        # Purging from step 0 makes TensorBoard drop what an earlier export left here.
        with writing(place), SummaryWriter(str(place), purge_step=0) as writer:
            for column, values in history.set_index("update").items():
                for update, value in values.dropna().items():
                    writer.add_scalar(column, value, update)
    return folder
