"""Named arrays on disk: safetensors with a format version and a JSON header, never pickle."""

import json
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes

FORMAT = 3
"""The version of everything that kgpath stores. `storage.migrations` reads the earlier ones."""

Arrays = dict[str, np.ndarray]


def check_format(version: object, path: Path) -> None:
    """Refuse what a later kgpath wrote."""
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {version}, and this kgpath reads up to {FORMAT}. Upgrade kgpath.")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], **header: Any) -> None:
    """Write arrays and a JSON header, atomically."""
    contiguous = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    write_bytes(path, save(contiguous, {"kgpath": json.dumps({"format": FORMAT, **header})}))


def read_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Read what `write_arrays` wrote. The header has the file's `format` too."""
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["kgpath"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, error) from error
    check_format(header.get("format"), path)
    return arrays, header


def map_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The same, but a page of the file is read only when it is touched. Writing to an array leaves the file alone."""
    try:
        with safe_open(path, framework="numpy") as file, path.open("rb") as raw:
            header, arrays = json.loads(file.metadata()["kgpath"]), {}
            memory = mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_COPY)
            offset = 8 + int.from_bytes(memory[:8], "little")
            for name in file.offset_keys():
                kind, shape = (layout := file.get_slice(name)).get_dtype(), layout.get_shape()
                dtype = "?" if kind == "BOOL" else f"<{kind[0].lower()}{int(kind[1:]) // 8}"
                arrays[name] = np.ndarray(shape, dtype, memory, offset)
                offset += arrays[name].nbytes
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, error) from error
    check_format(header.get("format"), path)
    return arrays, header


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({error}). Restore it, or delete it and train again.")


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays under `prefix`, so that several groups can share a file."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """One group of what `nest` made."""
    return {name.split("/", 1)[1]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def nest_all(groups: Mapping[Any, Mapping[str, np.ndarray]]) -> Arrays:
    """Each group under its key. The order is fixed, so that equal groups give equal files."""
    return {name: array for key in sorted(groups, key=str) for name, array in nest(str(key), groups[key]).items()}


def unnest_all(arrays: Mapping[str, np.ndarray]) -> dict[str, Arrays]:
    """The groups that `nest_all` joined."""
    return {prefix: unnest(prefix, arrays) for prefix in dict.fromkeys(name.split("/", 1)[0] for name in arrays)}
