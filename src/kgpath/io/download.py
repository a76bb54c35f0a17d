"""Finding the benchmarks' files, and fetching those that are missing."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kgpath.support.errors import InputError
from kgpath.support.files import cache_dir, is_offline, sha256, writing
from kgpath.support.messages import notice

_TIMEOUT_SECONDS = 60
"""How long a server may stay silent."""


@dataclass(frozen=True)
class Remote:
    """A public file at a fixed commit."""

    path: str
    size: int
    sha256: str
    url: str


@cache
def remotes() -> dict[str, Remote]:
    """Every benchmark file, by its path under the data folder."""
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {row["path"]: Remote(row["path"], int(row["bytes"]), row["sha256"], row["url"]) for row in rows}


def fetch(remote: Remote) -> Path:
    """A checked copy of the file: from `$KGPATH_DATA_DIR`, from the cache, or downloaded into the cache."""
    cached = cache_dir() / "data" / remote.path
    data_dir = os.environ.get("KGPATH_DATA_DIR")
    places = [Path(data_dir).expanduser() / remote.path, cached] if data_dir else [cached]
    for path in places:
        if path.is_file():
            if sha256(path) != remote.sha256:
                raise InputError(f"{path} has the wrong checksum. Delete it, or replace it with {remote.url}")
            return path
    if is_offline():
        raise InputError(
            f"{remote.path} is not on this machine, and KGPATH_OFFLINE forbids downloads. "
            "Unset it, or set KGPATH_DATA_DIR to a folder that holds the file."
        )
    notice(f"Downloading {remote.path} ({remote.size / 1e6:.1f} MB).")
    _download(remote, cached)
    return cached


def _download(remote: Remote, path: Path) -> None:
    """Pooch checks the file before it gives it its name."""
    import pooch
    from requests import RequestException

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    remedy = f"or put the file at {remote.path} under KGPATH_DATA_DIR"
    with writing(path):
        try:
            pooch.retrieve(remote.url, remote.sha256, path.name, path.parent, downloader=downloader)
        except RequestException as error:
            raise InputError(f"Could not download {remote.url}: {error}. Check the connection, {remedy}.") from error
        except ValueError as error:
            raise InputError(
                f"The download of {remote.url} has the wrong checksum, and was discarded. Try again, {remedy}."
            ) from error
