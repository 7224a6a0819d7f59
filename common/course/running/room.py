"""Whether a failure may be the disk's fault."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

from course.roots import shown

# A test program with its sanitizer takes about 20 MiB, and exists twice while it is checked.
_LEAST_MIB = 64
_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def _refuses_room(folder: Path) -> bool:
    """A quota does not show in the free space, so this asks for the room."""
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            os.posix_fallocate(trial.fileno(), 0, _LEAST_MIB << 20)
    except OSError as error:
        return error.strerror in _FULL
    return False


def lack_of_room(build: Path, said: str = "") -> str | None:
    """`said` is a failure's message. An answer can choose its words, so they prove nothing."""
    try:
        folders = [
            next(p for p in (build, *build.parents) if p.exists()),
            Path(tempfile.gettempdir()),
        ]
    except FileNotFoundError:  # Python has found that it cannot write to any
        return "there is no room in the temporary folder; make some, or set TMPDIR"
    for folder in folders:
        if (free := shutil.disk_usage(folder).free >> 20) < _LEAST_MIB:
            return (
                f"the disk of {shown(folder)} is nearly full: {free} MiB are free, and a check "
                f"needs {_LEAST_MIB} beside its build"
            )
        if any(words in said for words in _FULL) and _refuses_room(folder):
            return f"the disk of {shown(folder)} is full, or your quota on it is"
    return None
