"""A term's grades: the CSV, the feedback, and the results that grading resumes from.

The CSV and the feedback are the gradebook, and each run merges into them. The records in .graded
only save time, and tell what grading wrote from what an instructor did.
"""

import itertools
import json
import os
import re
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from course.errors import BAD_USAGE, CourseError
from course.roots import locked, replace_files, require_replaceable, require_writable, shown
from course.teaching.grade_table import GradeTable, plain

_MESSAGE_LETTERS = 300
_UNGRADED = ("no-answer", "skipped")
_BETWEEN_LABS = "\n\n\n"
_HEADING = re.compile(r"^(\d{3}-[\w-]+): [\w-]+, \d+ of \d+ steps", re.M)


@dataclass(frozen=True)
class Grade:
    student: str
    lab: str
    verdict: str
    steps_passed: int
    steps: int
    message: str
    feedback: str  # its first line is a _HEADING
    answer: str = ""  # a digest of the file

    @property
    def cells(self) -> list[str]:
        message = plain(self.message[:_MESSAGE_LETTERS])
        return [self.verdict, str(self.steps_passed), str(self.steps), message]


@dataclass
class _Written:
    """What grading has put down for one student and lab."""

    rows: list[list[str]] = field(default_factory=list)  # all of them, since a file can be restored
    feedback: str = ""
    answer: str = ""


class _Feedback:
    """One student's file, with a part for each lab."""

    def __init__(self, path: Path) -> None:
        require_replaceable(path)
        self.as_read = path.read_bytes() if path.exists() else b""
        try:
            text = self.as_read.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise CourseError(f"{shown(path)} is not in UTF-8. Save it so", BAD_USAGE) from None
        starts = [0, *(heading.start() for heading in _HEADING.finditer(text)), len(text)]
        parts = (text[start:end].strip("\n") for start, end in itertools.pairwise(starts))
        self._parts = list(filter(None, parts))

    def put(self, grade: Grade, last_written: str) -> bool:
        """Remarks around what grading wrote stay. Returns whether any other text has gone."""
        labs = [found[1] if (found := _HEADING.match(part)) else "" for part in self._parts]
        if grade.lab not in labs:
            self._parts.insert(sum(lab < grade.lab for lab in labs), grade.feedback)
            return False
        if grade.feedback == last_written:
            return False
        part = self._parts[place := labs.index(grade.lab)]
        ours = next((t for t in (last_written, grade.feedback) if t and part.startswith(t)), "")
        self._parts[place] = grade.feedback + (part.removeprefix(ours) if ours else "")
        return not ours

    def as_bytes(self) -> bytes:
        return _BETWEEN_LABS.join(self._parts).encode() + b"\n"


def _why_the_row_stays(old: list[str], grade: Grade, written: _Written) -> str | None:
    if old[0] not in ("", *_UNGRADED):
        if grade.verdict == "no-answer":
            return grade.message
        if grade.verdict == "skipped" and grade.answer == written.answer:
            return "the same answer was skipped this time"
    is_edited = old != grade.cells and old not in written.rows
    if is_edited and written.rows and written.rows[-1][:3] == grade.cells[:3]:
        return "the row was edited, and the result has not changed since"
    return None


class Gradebook:
    def __init__(self, table: Path) -> None:
        self.table = table
        self.folder = table.with_name(f"{table.stem}-feedback")
        self.earlier = table.with_name(f"{table.stem}-earlier")
        self._kept = self.folder / ".graded"
        self._record = self._kept / "written"

    def _feedback_of(self, student: str) -> Path:
        return self.folder / f"{student}.txt"

    def students(self) -> set[str]:
        return GradeTable(self.table).students()

    def require_readable(self, students: list[str]) -> None:
        """For before the grading, which takes long."""
        for folder in (self.table.parent, self.folder):
            require_writable(folder)
        for student in students:
            _Feedback(self._feedback_of(student))

    def recall(self, key: str) -> Grade | None:
        try:
            return Grade(**json.loads((self._kept / f"{key}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def remember(self, key: str, grade: Grade) -> None:
        replace_files({self._kept / f"{key}.json": json.dumps(asdict(grade)).encode()})

    def _read_record(self) -> defaultdict[str, _Written]:
        try:
            stored = json.loads(self._record.read_bytes())
            return defaultdict(_Written, {key: _Written(**stored[key]) for key in stored})
        except (OSError, ValueError, TypeError):
            return defaultdict(_Written)

    def _name_for_a_copy(self, path: Path) -> Path:
        names = (self.earlier / f"{path.stem}.{n}{path.suffix}" for n in itertools.count(1))
        return next(name for name in names if not os.path.lexists(name))

    def _merge(self, grades: list[Grade]) -> tuple[dict[Path, bytes], list[str]]:
        table, record, notes = GradeTable(self.table), self._read_record(), []
        files: dict[Path, GradeTable | _Feedback] = {self.table: table}
        feedback: dict[Path, _Feedback] = {}
        losing = set()  # the files that lose something which grading could not write again
        for grade in grades:
            who = f"{plain(grade.student)}, {grade.lab}"
            written, old = record[who], table.result(grade.student, grade.lab)
            if old and (reason := _why_the_row_stays(old, grade, written)):
                notes.append(f"{who}: stays {old[0]}, {old[1]} of {old[2]} steps: {reason}")
                continue
            if old and old != grade.cells and old not in written.rows:
                losing.add(self.table)
            if old and old[0] not in _UNGRADED and old[:2] != grade.cells[:2]:
                notes.append(f"{who}: was {old[0]}, {old[1]} of {old[2]} steps")
                if grade.verdict == "skipped":
                    losing.add(self.table)
            table.put(grade.student, grade.lab, grade.cells)
            if (path := self._feedback_of(grade.student)) not in feedback:
                files[path] = feedback[path] = _Feedback(path)
            if feedback[path].put(grade, written.feedback):
                losing.add(path)
            rows = [row for row in written.rows if row != grade.cells] + [grade.cells]
            record[who] = _Written(rows, grade.feedback, grade.answer)

        contents = {self._name_for_a_copy(path): files[path].as_read for path in losing}
        if losing:
            self.earlier.mkdir(mode=0o700, exist_ok=True)
            notes.append(
                f"Where a file may have lost an edit or a grade, {shown(self.earlier)} has it as "
                "it was."
            )
        for path, file in files.items():
            if (content := file.as_bytes()) != file.as_read:
                contents[path] = content
        contents[self._record] = json.dumps({k: asdict(v) for k, v in record.items()}).encode()
        return contents, notes

    def write(self, grades: list[Grade]) -> list[str]:
        """Returns what the instructor should know about the rows that were there already."""
        with locked(self.folder):
            contents, notes = self._merge(grades)
            replace_files(contents)
        return notes
