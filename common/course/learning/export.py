"""./lab export: a lab's example as a folder that builds by itself."""

import os
import re
import shlex
import textwrap
from pathlib import Path

from course.catalog import Lab, all_labs
from course.errors import BAD_USAGE, DONE, CourseError, printable
from course.learning.check import read_answer
from course.learning.example import CFLAGS, FlatFiles
from course.learning.learner import find_answer
from course.learning.progress import Progress, fingerprint
from course.roots import COMMAND, Roots, create_file, shown

_MAKEFILE = """\
# Fastpath Labs, lab {lab.number}: {lab.title}. Start reading at example.c.
{packages}CFLAGS ?= -O2 -g -Wall
{sources}

example: $(SOURCES) $(wildcard *.h *.c)
\t$(CC) $(CFLAGS) {flags} $(CPPFLAGS) $(SOURCES) $(LDFLAGS) {libraries}-o $@

clean:
\trm -f example

.PHONY: clean
"""

# A line of a header that declares a function, or one or more variables, which the linker will see.
_EXTERNAL = re.compile(
    rb"^(?:__attribute__.*\)\) )?(?!static |typedef |struct \w+;)"
    rb"[a-z][\w *]*[ *](\w+(?:, \w+)*)[(;]",
    re.M,
)
_WHY_RENAMED = (
    b"\n// The linker sees these with a prefix, so the rest of a program may use the same names.\n"
)


def _with_prefixed_symbols(header: bytes) -> bytes:
    """Unlike a macro, the pragma cannot turn a call of the user's own function into one of ours."""
    names = [name for found in _EXTERNAL.findall(header) for name in found.split(b", ")]
    pragmas = [b"#pragma redefine_extname %s fastpath_%s\n" % (name, name) for name in names]
    return header + _WHY_RENAMED + b"".join(pragmas) if names else header


def _makefile(lab: Lab, compiled: list[str]) -> bytes:
    lines = textwrap.wrap(
        " ".join(["SOURCES =", *compiled]), 96, subsequent_indent="    ", break_on_hyphens=False
    )
    libraries = " ".join(lab.example.flags)
    return _MAKEFILE.format(
        lab=lab,
        packages=f"# It needs the headers and libraries for {libraries}.\n" * bool(lab.packages),
        sources=" \\\n".join(lines),
        flags=" ".join(flag for flag in CFLAGS if not flag.startswith("-O")),
        libraries=f"{libraries} ".lstrip(),
    ).encode()


def _answer(roots: Roots, lab: Lab) -> bytes:
    path = find_answer(roots, lab, None)
    source, progress = read_answer(path), Progress.beside(path)
    if (progress.checked, progress.verdict) != (fingerprint(source), "passed"):
        print(f"Note: {shown(path)} has not passed {COMMAND} check {lab.number} as it is now.")
    if re.search(rb"\bTODO\s*\(", source):
        return source
    return re.sub(rb'#include "testing/todo\.h"\r?\n', b"", source)


def _write_new(folder: Path, contents: dict[str, bytes]) -> None:
    """All of the files or none."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise CourseError(f"{shown(folder)} is not a folder", BAD_USAGE)
    # `make` would write over the last.
    if taken := [name for name in [*contents, "example"] if os.path.lexists(folder / name)]:
        raise CourseError(
            f"{shown(folder / taken[0])} exists, so nothing was written; name a new folder",
            BAD_USAGE,
        )
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    try:
        for name, content in contents.items():
            create_file(folder / name, content)
            written.append(folder / name)
    except BaseException:
        for path in written:
            path.unlink()
        raise


def export(roots: Roots, lab: Lab, folder: Path, *, mine: bool) -> int:
    if not mine:
        lab.require_reference("add --mine")
    sources = [roots.source / path for path in lab.example_sources]
    earlier = {
        other.reference: _answer(roots, other)
        for other in all_labs(roots)
        if other.withheld and other != lab and other.reference in sources
    }
    files = FlatFiles(roots.source, lab, _answer(roots, lab) if mine else None, earlier)
    licence = (roots.source / "LICENSE").read_bytes()
    contents = {
        name: _with_prefixed_symbols(text) if name.endswith(".h") else text
        for name, text in files.contents.items()
    }
    contents |= {"LICENSE": licence, "Makefile": _makefile(lab, files.compiled)}
    _write_new(folder, contents)
    whose = "your" if mine else "the reference's"
    print(printable(f"Wrote {len(contents)} files to {folder}, with {whose} {lab.exercise}."))
    print(printable(f"Build  make -C {shlex.quote(str(folder))}\nRead   {folder / 'example.c'}"))
    return DONE
