"""Sorts a folder or a ZIP of submissions by student."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from course.catalog import Lab
from course.errors import BAD_USAGE, CourseError, one_line
from course.roots import shown
from course.teaching import course_sites
from course.teaching.course_sites import HandIn
from course.teaching.entries import UNREADABLE, Entry, OnDisk, why_unreadable
from course.teaching.likeness import COPY_MARKS
from course.teaching.namesakes import Namesakes

OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_MOST_WRAPPINGS = 4


def _by_own_name(entry: Entry, labs: list[Lab]) -> HandIn | None:
    """None for a file that is nobody's submission, such as a course site's index."""
    if entry.is_folder:
        return HandIn(entry.name, entry)
    if not entry.name.lower().endswith((".zip", ".c", ".c.txt", *OTHER_ARCHIVES)):
        return None
    stems = "|".join(re.escape(Path(lab.exercise).stem) for lab in labs)
    versions = r"(?:[_ -]+(?:copy|final|new|fixed|v\d+))*"
    file = rf"(?:{stems}){versions}{COPY_MARKS}\.c(?:\.txt)?"
    if found := re.fullmatch(rf"(?is)(.+?)[_ -]({file})", entry.name):
        return HandIn(found[1], entry, found[2])
    return HandIn(re.sub(r"(?i)(\.tar|\.c)?\.\w+$", "", entry.name), entry)


def _download_in(entry: Entry) -> tuple[list[Entry], int]:
    """If a course site has named most of what is in it: its entries, and how many students'."""
    try:
        inside = entry.entries() if entry.is_folder or entry.is_zip else []
        named = course_sites.from_sites(inside)
    except (CourseError, *UNREADABLE):
        return [], 0  # and it is said when that student's answer is looked for
    if len(inside) == 1 and not named and len(entry.path.parts) < _MOST_WRAPPINGS:
        return _download_in(inside[0])  # as Gradescope's ZIP has one folder
    students = {(hand_in.student, hand_in.passing_mark) for hand_in in named}
    return (inside, len(students)) if 2 * len(named) >= len(inside) else ([], 0)


def _hand_ins(
    folder_name: str, entries: list[Entry], labs: list[Lab], namesakes: Namesakes
) -> Iterator[HandIn]:
    named = course_sites.from_sites(entries)
    clones = [] if named else course_sites.from_github_classroom(folder_name, entries)
    taken = {hand_in.entry.path for hand_in in named + clones}
    rest = [e for e in entries if e.path not in taken and not namesakes.take_worksheet(e)]
    yield from namesakes.apart(named) + clones
    counts = [_download_in(entry)[1] for entry in rest]
    # Otherwise it is a folder for each student, in which a file has kept the site's name.
    has_downloads = named or len(rest) == 1 or max(counts, default=0) > 1
    for entry, count in zip(rest, counts, strict=True):
        if count and has_downloads:
            yield from _hand_ins(entry.name, _download_in(entry)[0], labs, namesakes)
        elif hand_in := _by_own_name(entry, labs):
            yield hand_in
        else:
            print(f"{one_line(entry.name)} is no folder, ZIP or C file, and is left out.")


def _top_entries(top: Path) -> tuple[str, list[Entry]]:
    """With the name of their folder. The ZIP of a folder is taken for that folder."""
    if top.is_dir():
        return top.resolve().name, OnDisk(PurePosixPath(), True, top).entries()
    archive = OnDisk(PurePosixPath(top.name), False, top.resolve())
    if not (top.is_file() and archive.is_zip):
        advice = "; unpack it first" if top.is_file() else ""
        raise CourseError(f"{shown(top)} is not a folder of submissions{advice}", BAD_USAGE)
    try:
        entries = archive.entries()
    except UNREADABLE as error:
        raise CourseError(why_unreadable(archive, error), BAD_USAGE) from None
    if len(entries) == 1 and entries[0].is_folder and not course_sites.from_sites(entries):
        return entries[0].name, entries[0].entries()
    return top.stem, entries


def students_in(
    top: Path, labs: list[Lab], ignored: list[Path], graded: set[str]
) -> dict[str, list[HandIn]]:
    name, entries = _top_entries(top)
    entries = [e for e in entries if not (isinstance(e, OnDisk) and e.file.resolve() in ignored)]
    students = defaultdict(list)
    for hand_in in _hand_ins(name, entries, labs, Namesakes(graded)):
        # It names a file of feedback. And macOS writes an accent apart from its letter.
        student = unicodedata.normalize("NFC", re.sub(r"^\.|[/\0]", "_", hand_in.student))
        students[student].append(hand_in)
    if not students:
        raise CourseError(
            f"{shown(top)} should hold a folder, a ZIP or a C file for each student", BAD_USAGE
        )
    return dict(sorted(students.items()))
