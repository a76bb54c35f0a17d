"""What no result may be written over, and what only with `overwrite`."""

from collections.abc import Iterable
from pathlib import Path

from kgpath.storage.layout import MANIFEST, is_own_file
from kgpath.support.arguments import argument
from kgpath.support.cache import checksum, recall, remember
from kgpath.support.errors import InputError
from kgpath.support.files import writing


def check_output(out: Path, inputs: Iterable[object] = (), trained_on: Iterable[str] = (), option: str = "out") -> None:
    """Refuse a file of any run, one of the command's `inputs`, and the data that its run was `trained_on`."""
    real = out.expanduser().resolve()
    remedy = f"and would be lost. Choose another {argument(option)}."
    for folder in list(real.parents)[:2]:
        name = real.relative_to(folder).as_posix()
        if (folder / MANIFEST).is_file() and is_own_file(name) and name != "report.html":
            raise InputError(f"{out} is part of the run {folder.name}, {remedy}")
    if any(_is_within(real, given) for given in inputs):
        raise InputError(f"{out} is also an input, {remedy}")
    if any(_is_within(real, source) or _ends_like(real, source) for source in trained_on):
        raise InputError(f"{out} is data that the run was trained on, {remedy}")


def check_replaceable(file: Path, overwrite: bool, option: str = "out") -> None:
    """Refuse a file that has content, unless it is as `note_output` found it, or it is a run's report."""
    with writing(file):
        if overwrite or not file.is_file() or not file.stat().st_size:
            return
        if file.name == "report.html" and file.with_name(MANIFEST).is_file():
            return
        written = recall("outputs", file)
        if written and written == checksum(file):
            return
    cause = "was changed after kgpath wrote it" if written else "exists already"
    raise InputError(
        f"{file} {cause}, and would be lost. Add {argument('overwrite', True)}, or choose another {argument(option)}."
    )


def note_output(file: Path) -> None:
    """Call it once a result is written. A later one may then replace it, for as long as nobody edits it."""
    remember("outputs", file, checksum(file))


def _is_within(file: Path, source: object) -> bool:
    """Links and letter case can give one file several names, so the system is asked."""
    if not (isinstance(source, str | Path) and file.exists() and Path(source).expanduser().exists()):
        return False
    return any(place.samefile(Path(source).expanduser()) for place in (file, *file.parents))


def _ends_like(file: Path, typed: str) -> bool:
    """Whether a relative path to a file, typed in another working folder, may have meant this one."""
    parts = tuple(part for part in Path(typed).parts if part != "..")
    return bool(parts) and file.is_file() and file.parts[-len(parts) :] == parts
