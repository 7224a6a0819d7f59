"""Keeps two students of one name apart, in one download and from week to week.

Moodle's download has only a name, and a number that is another in each assignment. Its grading
worksheet lists the whole class under those numbers, with their e-mail addresses.
"""

import csv
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

from course.errors import CourseError, one_line
from course.teaching.course_sites import HandIn, text_of
from course.teaching.entries import UNREADABLE, Entry
from course.teaching.grade_table import plain

_MOST_BYTES = 64 << 20  # it has the feedback too
_WAY_OUT = "put the assignment's grading worksheet, with its e-mail addresses, beside the download"


def _participants(text: str) -> dict[str, tuple[str, str]]:
    """By number, the name and the address. The headings are in the site's language."""
    found = {}
    for delimiter in ",;\t":  # as a spreadsheet may have saved it
        for row in csv.reader(text.splitlines(keepends=True), delimiter=delimiter):
            addresses = [cell for cell in row[2:] if re.fullmatch(r"\S+@\S+", cell)]
            if addresses and (number := re.fullmatch(r"\D+(\d+)", row[0])):
                found[number[1]] = row[1], addresses[0]
    return found


class Namesakes:
    def __init__(self, graded: set[str]) -> None:
        """`graded` has the students in the gradebook."""
        self._marked = {student.rpartition(" (")[0] for student in graded}
        self._graded = graded
        self._listed: dict[str, tuple[str, bool]] = {}  # by number: address, and if it is needed

    def take_worksheet(self, entry: Entry) -> bool:
        people: dict[str, tuple[str, str]] = {}
        if entry.name.lower().endswith(".csv") and not entry.is_folder:
            with suppress(CourseError, csv.Error, *UNREADABLE):
                people = _participants(text_of(entry, _MOST_BYTES))
        names = Counter(name for name, _ in people.values())
        self._listed |= {n: (address, names[name] > 1) for n, (name, address) in people.items()}
        return bool(people)

    def apart(self, hand_ins: list[HandIn]) -> list[HandIn]:
        """Those of one download."""
        marks = defaultdict(set)
        for each in hand_ins:
            marks[each.student].add(each.passing_mark)
        notes = set()

        def named(each: HandIn) -> HandIn:
            name, mark = plain(each.student), each.passing_mark
            address, is_shared = self._listed.get(mark, ("", False))
            is_moodle_s = mark.isdigit()
            is_shared |= len(marks[each.student]) > 1 or (is_moodle_s and name in self._marked)
            if is_moodle_s and not address:
                notes.add(
                    "Moodle's download tells students apart by name alone. If two in the class "
                    f"have one name, {_WAY_OUT}."
                )
            if not (is_shared and mark):
                return each
            if not address:
                notes.add(
                    f"More than one student has the name {name}, and this download does not say "
                    f"which has handed in {mark}. So that gets a row of its own: {name} ({mark})."
                )
            elif name in self._graded:
                notes.add(f"The earlier rows of {name} may be either student's: grade them again.")
            return replace(each, student=f"{each.student} ({address or mark})")

        hand_ins = list(map(named, hand_ins))
        for note in sorted(notes, reverse=True):
            print(one_line(note))
        return hand_ins
