"""Finds each student's answer to a lab, among all that they have handed in."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from pathlib import Path, PurePosixPath

from course.catalog import Lab
from course.errors import CourseError, one_line
from course.learning.check import answer_from
from course.learning.starter import starter_of
from course.teaching import likeness
from course.teaching.course_sites import HandIn
from course.teaching.entries import UNREADABLE, Entry, why_unreadable
from course.teaching.students import OTHER_ARCHIVES, students_in

_MOST_ENTRIES = 100_000
_MOST_C_FILES = 1000
_MOST_BYTES = 200 << 20
_DEEPEST = 100
_ZIP_DEPTH = 2
# Where a meson.build is beside them.
_COURSE_FOLDERS = ("common", "build", "labs", "tools", "bench", "demos", "tests")


@dataclass(frozen=True)
class Answer:
    path: PurePosixPath  # from the folder of submissions, and through any ZIP
    source: bytes = b""
    problem: str = ""  # why it cannot be used


@dataclass(frozen=True)
class _File:
    answer: Answer
    own_path: PurePosixPath  # without the student's name and a site's numbers
    labs: list[Lab]  # those that it may be for
    is_named: bool  # as their exercise


class _Place(Enum):
    OWN = auto()
    GIVEN = auto()  # among the files of a clone or an export
    LAB = auto()  # beside a lab.toml


class _TooMuchError(Exception):
    pass


def _is_starter(source: bytes, lab: Lab) -> bool:
    return source.splitlines() == starter_of(lab).encode().splitlines()


@dataclass
class _Attempt:
    """The C files that a student has handed in at one time."""

    labs: list[Lab]  # all of the course's
    files: list[_File] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    given: set[str] = field(default_factory=set)  # the labs whose own file it has, as a clone does
    _entries: int = 0

    def _labs_of(self, own_path: PurePosixPath, source: bytes, named: list[Lab]) -> list[Lab]:
        """Labs 203 and 204 both have a stack.c, so a name may leave a choice."""
        if len(named) == 1:
            return named
        alike = likeness.by_text(source, named or self.labs)
        return likeness.by_folder(own_path, named or alike) or alike or named

    def _read(self, entry: Entry, own_path: PurePosixPath, place: _Place) -> None:
        named = likeness.by_name(own_path.name, self.labs)
        if place == _Place.GIVEN or (place == _Place.LAB and not named):
            return
        with entry.open() as stream:
            try:
                answer = Answer(entry.path, answer_from(stream, str(entry.path)))
            except CourseError as error:
                answer = Answer(entry.path, problem=str(error))
        labs = self._labs_of(own_path, answer.source, named)
        # In a lab's own folder, only a starter that was filled in there is the student's work.
        if place == _Place.LAB and (
            b'#include "testing/todo.h"' not in answer.source.splitlines()
            or any(_is_starter(answer.source, lab) for lab in labs)
        ):
            self.given |= {lab.name for lab in labs}
        elif labs or b"main" not in likeness.functions_in(answer.source):
            self.files.append(_File(answer, own_path, labs, bool(named)))
        size = sum(len(file.answer.source) for file in self.files)
        if len(self.files) > _MOST_C_FILES or size > _MOST_BYTES:
            raise _TooMuchError

    def _search_folder(
        self, folder: Entry, own_path: PurePosixPath, zips: int, place: _Place
    ) -> None:
        entries = folder.entries()
        names = {entry.name for entry in entries}
        for entry in entries:
            within = place
            if "lab.toml" in names and not entry.is_folder and not entry.is_zip:
                within = _Place.LAB
            elif ("meson.build" in names and entry.name in _COURSE_FOLDERS) or (
                {"example.c", "Makefile", "LICENSE"} <= names and entry.name.endswith(".c")
            ):
                within = _Place.GIVEN
            self.search(entry, own_path / entry.name, zips, within)

    def search(self, entry: Entry, own_path: PurePosixPath, zips: int, place: _Place) -> None:
        """`zips` counts those around it."""
        self._entries += 1
        if self._entries > _MOST_ENTRIES or len(own_path.parts) > _DEEPEST:
            raise _TooMuchError
        name = entry.name.lower()
        try:
            if entry.is_zip and zips == _ZIP_DEPTH:
                self.problems.append(f"{entry.path} is too deep for a ZIP inside a ZIP")
            elif entry.is_folder or entry.is_zip:
                self._search_folder(entry, own_path, zips + entry.is_zip, place)
            elif name.endswith(OTHER_ARCHIVES):
                self.problems.append(f"{entry.path} is not a ZIP, so unpack it first")
            elif name.endswith((".c", ".c.txt")) and not likeness.is_set_aside(name):
                self._read(entry, own_path, place)
        except (CourseError, *UNREADABLE) as error:
            self.problems.append(why_unreadable(entry, error))

    def _files_for(self, lab: Lab, graded: list[Lab]) -> list[_File]:
        files = [file for file in self.files if lab in file.labs]
        started = [file for file in files if not _is_starter(file.answer.source, lab)] or files
        # A number that may be a course's is heeded only where there is a choice to make.
        numbered = [
            file
            for file in started
            if likeness.by_any_number(file.own_path, file.labs) in ([], [lab])
        ]
        return numbered or [f for f in started if sum(other in graded for other in f.labs) == 1]

    def candidates(self, lab: Lab, graded: list[Lab]) -> tuple[list[Answer], list[Answer]]:
        """Those that may be the answer, and those that a file with the right name outranks."""
        files = self._files_for(lab, graded)
        is_lone = len(_distinct([file.answer for file in self.files])) == 1
        if not files and len(graded) == 1 and is_lone and not self.files[0].labs:
            return [self.files[0].answer], []
        best, answers = [file for file in files if file.is_named] or files, []
        for file in best:
            rivals = [other for other in file.labs if other in graded]
            if len(rivals) > 1 and not likeness.by_any_number(file.own_path, rivals):
                numbers = " or ".join(other.number for other in rivals)
                problem = f"{file.answer.path} could be for lab {numbers}; grade them one at a time"
                answers.append(Answer(file.answer.path, problem=problem))
            else:
                answers.append(file.answer)
        return answers, [file.answer for file in files if file not in best]


def _distinct(answers: list[Answer]) -> list[Answer]:
    """Copies of one text are one answer."""
    return list({(a.source.replace(b"\r\n", b"\n"), a.problem): a for a in answers}.values())


def _listed(answers: list[Answer]) -> str:
    return " and ".join(sorted(str(answer.path) for answer in answers))


@dataclass
class Submission:
    """What one student has handed in."""

    student: str
    attempts: list[_Attempt]  # the latest first

    def has_answered(self, lab: Lab) -> bool:
        return any(attempt.candidates(lab, attempt.labs)[0] for attempt in self.attempts)

    def answer_to(self, lab: Lab, graded: list[Lab]) -> Answer:
        """From the latest attempt that has one, or that may have one which cannot be read."""
        unknown: list[Answer] = []
        for attempt in self.attempts:
            candidates, outranked = attempt.candidates(lab, graded)
            if len(found := _distinct(candidates)) > 1:
                said = f"there is more than one candidate: {_listed(found)}"
                return Answer(PurePosixPath(), problem=f"{said}. Leave only the one to be graded")
            if found:
                if others := [a for a in unknown + outranked if len(_distinct([a, *found])) > 1]:
                    print(one_line(f"{found[0].path} is graded, and not {_listed(others)}."))
                return found[0]
            if attempt.problems:
                break
            unknown += [file.answer for file in attempt.files if not file.labs]
        return Answer(PurePosixPath(), problem="; ".join(self._why_none(lab)))

    def _why_none(self, lab: Lab) -> list[str]:
        said = [f"there is no {lab.exercise}"]
        said += [problem for attempt in self.attempts for problem in attempt.problems][:3]
        for file in [file for attempt in self.attempts for file in attempt.files]:
            if likeness.by_name(file.own_path.name, [lab]) and lab not in file.labs:
                said.append(f"{file.answer.path} is for lab {file.labs[0].number}")
            elif not file.labs and len(said) < 4:
                said.append(file.answer.problem or f"{file.answer.path} lacks its functions")
        if any(lab.name in attempt.given for attempt in self.attempts):
            said.append("the one in labs/ is the course's own, and an answer belongs in work/")
        return said


def _attempts(hand_ins: list[HandIn], labs: list[Lab]) -> list[_Attempt]:
    """Unless the time of each is known, they are all one attempt."""
    is_timed = all(hand_in.when for hand_in in hand_ins)
    attempts: dict[datetime | None, _Attempt] = defaultdict(lambda: _Attempt(labs))
    for hand_in in hand_ins:
        try:
            attempt = attempts[hand_in.when if is_timed else None]
            attempt.search(hand_in.entry, PurePosixPath(hand_in.own_name), 0, _Place.OWN)
        except _TooMuchError:
            return [_Attempt(labs, problems=[f"{hand_in.entry.path} has too many files to search"])]
    return [attempts[when] for when in sorted(attempts, key=str, reverse=True)]


def submissions_in(
    top: Path, labs: list[Lab], ignored: list[Path], graded: Iterable[str] = ()
) -> list[Submission]:
    """`graded` has the students who are in the gradebook already."""
    students = students_in(top, labs, ignored, set(graded))
    return [Submission(student, _attempts(theirs, labs)) for student, theirs in students.items()]
