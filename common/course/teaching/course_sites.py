"""Whose file is it? Each course site has its own way to name what it gives for download.

A gradebook lasts a term, so a student's name has in it whatever the site keeps from week to week,
and nothing that it does not.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from course.errors import CourseError
from course.teaching.entries import UNREADABLE, Entry

_CANVAS = re.compile(
    r"(?:(?P<name>[^_ ]+?)(?:[_-](?i:late))?_(?P<user>[1-9]\d*)"
    r"|(?:LATE_)?anon_(?P<anonymous>[A-Za-z\d]{5}))"
    r"_(?:(?P<attachment>[1-9]\d{2,})_(?P<file>.+)|(?:text|link)\.html)"
)
# As in lab_101_20261234_pool.c, which has the shape of Canvas's names but the student comes third.
_NO_NAME = re.compile(r"(lab|hw|homework|assignment|ex|exercise|week|cs)\d*|[a-z]{2,4}\d{3,}", re.I)
_MOODLE = re.compile(
    r"(?P<name>.+?)_(?P<number>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*)|\.zip)?"
)
_BRIGHTSPACE = re.compile(
    r"(?P<user>\d+)-\d+ - (?P<name>.+?) ?- "
    r"(?P<when>(?=(?:(?! - ).)*\b20\d\d\b).+?)(?: - (?P<file>.+)|\.zip)?"
)
_BLACKBOARD = re.compile(
    r"(?P<attempt>(?P<head>.+?_.+?)_[^\W\d_]+_(?P<when>\d{4}(?:-\d\d){5}))(?:_(?P<file>.+)|\.txt)?"
)
_GRADESCOPE = "submission_metadata.yml"
_MOST_METADATA = 256 << 20  # it has the autograder's output too


@dataclass(frozen=True)
class HandIn:
    student: str
    entry: Entry
    own_name: str = ""  # the part of the entry's name that the student chose
    when: datetime | None = None
    # Tells two students of one name apart, but is another in the next download.
    passing_mark: str = ""


def text_of(entry: Entry, limit: int) -> str:
    with entry.open() as stream:
        return stream.read(limit).decode("utf-8-sig", errors="replace")


def _canvas(entries: list[Entry]) -> Iterator[HandIn]:
    named = [(entry, found) for entry in entries if (found := _CANVAS.fullmatch(entry.name))]
    files = defaultdict(set)
    for _, found in named:
        files[found["attachment"]].add((found["file"] or "").split(".")[0].split(" (")[0])
    for entry, found in named:
        # Canvas numbers each file, so a number that two files have is a year or the like.
        if len(files[found["attachment"]]) == 1 and not _NO_NAME.fullmatch(found["name"] or ""):
            student = f"{found['name'] or 'anonymous'} ({found['user'] or found['anonymous']})"
            yield HandIn(student, entry, found["file"] or "")


def _moodle(entries: list[Entry]) -> Iterator[HandIn]:
    """Its number is that of one student in one assignment."""
    for entry in entries:
        if found := _MOODLE.fullmatch(entry.name):
            yield HandIn(found["name"], entry, found["file"] or "", passing_mark=found["number"])


def _moment(text: str, *patterns: str) -> datetime | None:
    for pattern in patterns:
        with suppress(ValueError):
            return datetime.strptime(f"{text} +0000", f"{pattern} %z")
    return None


def _brightspace(entries: list[Entry]) -> Iterator[HandIn]:
    """A date in another language than English is not understood, and so not relied on."""
    days = ["%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y-%m-%d"]
    patterns = [f"{day} {time}" for day in days for time in ("%I:%M %p", "%H:%M")]
    for entry in entries:
        if found := _BRIGHTSPACE.fullmatch(entry.name):
            words = " ".join(re.sub(r"[,.]", "", found["when"]).split())
            when = _moment(re.sub(r"[_:-]?(\d\d(?: [AaPp][Mm])?)$", r":\1", words), *patterns)
            yield HandIn(f"{found['name']} ({found['user']})", entry, found["file"] or "", when)


def _blackboard(entries: list[Entry]) -> Iterator[HandIn]:
    """Both the assignment and the user may have underscores, so an attempt's receipt decides."""
    named = [(entry, found) for entry in entries if (found := _BLACKBOARD.fullmatch(entry.name))]
    users = {}
    for entry, found in named:
        if entry.name == f"{found['attempt']}.txt":
            with suppress(CourseError, *UNREADABLE):
                user = re.match(r".*\((.+)\)", text_of(entry, 1000))
                if user and found["head"].endswith(f"_{user[1]}"):
                    users[found["head"]] = user[1]
    for entry, found in named:
        head, when = found["head"], _moment(found["when"], "%Y-%m-%d-%H-%M-%S")
        student = users.get(head) or head.rpartition("_")[2]
        yield HandIn(student, entry, found["file"] or "", when, "" if head in users else head)


def _yaml_value(block: str, key: str) -> str:
    found = re.search(rf"^[ -]*:{key}: *(['\"]?)(.*)\1$", block, re.M)
    return found[2].replace("''", "'") if found else ""


def _gradescope(entries: list[Entry]) -> Iterator[HandIn]:
    """A group's submission counts for each of its members."""
    by_name = {entry.name: entry for entry in entries}
    if _GRADESCOPE not in by_name:
        return
    text = text_of(by_name[_GRADESCOPE], _MOST_METADATA).replace("\r\n", "\n")
    for name, block in re.findall(r"^(submission_\d+):\n((?:(?: .*)?\n)*)", text + "\n", re.M):
        submitters = re.search(r"^  :submitters:\n((?:  [ -].*\n)*)", block, re.M)
        for person in re.split(r"(?m)^(?= +- )", submitters[1])[1:] if submitters else ():
            mark = _yaml_value(person, "email") or _yaml_value(person, "sid") or name
            if name in by_name:
                yield HandIn(f"{_yaml_value(person, 'name')} ({mark})", by_name[name])


def from_sites(entries: list[Entry]) -> list[HandIn]:
    """Those of one folder's entries that a course site has named."""
    found: list[HandIn] = []
    for site in (_moodle, _brightspace, _blackboard, _gradescope, _canvas):
        taken = {hand_in.entry.path for hand_in in found}
        found += site([entry for entry in entries if entry.path not in taken])
    return found


def from_github_classroom(folder_name: str, entries: list[Entry]) -> list[HandIn]:
    """`gh classroom clone` makes ASSIGNMENT-submissions/ASSIGNMENT-USER."""
    prefix, folders = folder_name.removesuffix("submissions"), [e for e in entries if e.is_folder]
    if not (prefix.endswith("-") and all(folder.name.startswith(prefix) for folder in folders)):
        return []
    return [HandIn(folder.name.removeprefix(prefix) or folder.name, folder) for folder in folders]
