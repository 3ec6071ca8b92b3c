"""Matrix files."""

import errno
import os
from pathlib import Path

import scipy.sparse

from . import _native
from ._matrices import csr_array
from ._notes import warn


def read(
    path: str | os.PathLike[str],
    *,
    index_base: int | None = None,
    shape: tuple[int, int] | None = None,
    size_line: bool | None = None,
) -> scipy.sparse.csr_array:
    """Reads any file that the command reads, as `float64` or `complex128`. What it has to assume is a warning.

    `index_base`, `shape` and `size_line` are the command's options of those names. By default the file decides.
    """
    if index_base not in (None, 0, 1):
        raise ValueError(f"index_base must be 0 or 1, not {index_base!r}")
    if shape is not None and (len(shape) != 2 or min(shape) < 0):
        raise ValueError(f"shape must be the numbers of rows and of columns, not {shape!r}")
    name = os.fsdecode(path)
    one_based = None if index_base is None else index_base == 1
    try:
        arrays, notes = _native.read(name, one_based, None if shape is None else (shape[0], shape[1]), size_line)
    except ValueError:
        if name != "-" and not name.startswith("suitesparse:") and not Path(name).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name) from None
        raise
    warn(f"{name}: {note}" for note in notes)
    return csr_array(*arrays)
