"""Which files are the course's own. A handout, the site and `meson install` take no others.

It is a list, since a ZIP has no git to ask, and a fork's git may well hold an exam or a built site.
"""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from course.errors import CourseError, printable

MANIFEST = "common/install/manifest.txt"
FOLDERS = ("common", "docs", "labs", "tools")
# Nobody would expect these in a copy, so their absence is not worth a word.
_LITTER = re.compile(r"[.#].*|.*(~|\.(orig|rej|bak|o))|__pycache__")
_MOST_SHOWN = 10


def own_files(source: Path) -> set[str]:
    """Those of the list that exist, by their paths from `source`."""
    names = set()
    for line in (source / MANIFEST).read_text(encoding="utf-8-sig").splitlines():
        path = PurePosixPath(line.strip())
        if path.is_absolute() or ".." in path.parts:
            raise CourseError(f"{MANIFEST} has {path}, which is no path from the course's top")
        if (source / path).is_file():
            names.add(str(path))
    return names


def with_folders(names: Collection[str]) -> set[str]:
    return {*names, *(str(above) for name in names for above in PurePosixPath(name).parents)}


def as_manifest(names: Collection[str]) -> bytes:
    return "".join(f"{name}\n" for name in sorted(names)).encode()


def _strays(source: Path) -> Iterator[str]:
    own = with_folders(own_files(source))
    for folder in (name for name in own if name.split("/")[0] in FOLDERS):
        for path in (source / folder).iterdir() if (source / folder).is_dir() else ():
            if (name := f"{folder}/{path.name}") not in own and not _LITTER.fullmatch(path.name):
                yield name + os.sep * path.is_dir()


def note_on_strays(source: Path) -> str:
    """For somebody who has added a page or a lab, and expects it in the copy. It may be empty."""
    if not (strays := sorted(_strays(source))):
        return ""
    more = [f"and {len(strays) - _MOST_SHOWN} more"] * (len(strays) > _MOST_SHOWN)
    heading = f"Left out, since {MANIFEST} does not list them:"
    return printable("\n  ".join([heading, *strays[:_MOST_SHOWN], *more]))
