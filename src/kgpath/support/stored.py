"""Named arrays on disk: safetensors with a format version and a JSON header, never pickle."""

import json
import math
import mmap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kgpath.support.errors import InputError
from kgpath.support.files import UnreadableError, readable, write_bytes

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
    with _opened(path) as (file, layout, header):
        # NumPy raises if memory runs out, where safetensors' own reading may abort the process.
        arrays = {name: np.fromfile(file, dtype, math.prod(shape)).reshape(shape) for name, dtype, shape in layout}
    return arrays, header


def map_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The same, but a page of the file is read only when it is touched. Writing to an array leaves the file alone."""
    arrays: Arrays = {}
    with _opened(path) as (file, layout, header):
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        offset = file.tell()
        for name, dtype, shape in layout:
            arrays[name] = np.ndarray(shape, dtype, memory, offset)
            offset += arrays[name].nbytes
    return arrays, header


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], list[tuple[str, str, list[int]]], dict[str, Any]]]:
    """The file at its first array; each array's name, dtype and shape, in the file's order; and the header."""
    try:
        with readable(path), path.open("rb") as file:
            with safe_open(path, framework="numpy") as tensors:
                header = json.loads(tensors.metadata()["kgpath"])
                layout = [(name, *_dtype_and_shape(tensors.get_slice(name))) for name in tensors.offset_keys()]
            header_length = int.from_bytes(file.read(8), "little")
            file.seek(8 + header_length)
            yield file, layout, header
    except UnreadableError:
        raise
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it and train again.") from error
    check_format(header.get("format"), path)


def _dtype_and_shape(tensor: Any) -> tuple[str, list[int]]:
    """NumPy's dtype is spelt in bytes, as "<f4", and that of safetensors in bits, as "F32"."""
    name = tensor.get_dtype()
    dtype = "?" if name == "BOOL" else f"<{name[0].lower()}{int(name[1:]) // 8}"
    return dtype, tensor.get_shape()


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
