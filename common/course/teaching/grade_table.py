"""The gradebook's CSV. What an instructor or a spreadsheet has done to it stays as it is."""

import bisect
import csv
import io
import re
import unicodedata
from pathlib import Path

from course.errors import BAD_USAGE, CourseError, one_line
from course.roots import require_replaceable, shown

COLUMNS = ["student", "lab", "verdict", "steps_passed", "steps", "message"]
_NEEDED = COLUMNS[:3]
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# A spreadsheet takes these for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(rf"[\W\d].*|true|false|{_MONTH}[\W\d]*\d", re.I)


def _as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.fullmatch(cell) else cell


def plain(text: str) -> str:
    """As it stands in a cell. macOS spells ë as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", one_line(" ".join(text.split())))


def _titles(row: list[str]) -> list[str]:
    return [plain(cell).lower().replace(" ", "_") for cell in row]


def _rows_of(text: str, delimiter: str, *, strict: bool = False) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict))


class GradeTable:
    def __init__(self, path: Path) -> None:
        self._path = path
        require_replaceable(path)
        self.as_read = path.read_bytes() if path.exists() else b""
        try:
            self._parse(self.as_read.decode("utf-8-sig").strip("\r\n") or ",".join(COLUMNS))
        except UnicodeDecodeError:
            raise self._refusal('is not in UTF-8. Save it as "CSV UTF-8"') from None
        except csv.Error as error:
            raise self._refusal(f"cannot be read as CSV ({error}). Mend it") from None
        header = self._rows[self._header]
        header += [name for name in COLUMNS if name not in _titles(header)]
        self._column = {name: _titles(header).index(name) for name in COLUMNS}
        self._graded: dict[tuple[str, str], list[str]] = {}
        for row in filter(self._is_a_grade, self._rows[self._header + 1 :]):
            student, lab = self._key(row)
            if self._graded.setdefault((student, lab), row) is not row:
                raise self._refusal(f"has two rows for {student} in {lab}. Delete one")

    def _refusal(self, said: str) -> CourseError:
        return CourseError(f"{shown(self._path)} {said}, or name another --csv", BAD_USAGE)

    def _parse(self, text: str) -> None:
        """Where a comma is the decimal mark, a spreadsheet saves with semicolons."""
        for delimiter in ",;\t":
            for number, line in enumerate(_rows_of(text, delimiter)):
                if set(_NEEDED) <= set(_titles(line)):
                    self._delimiter, self._header = delimiter, number
                    # Strictly, or an open quote would swallow the rows after it.
                    self._rows = _rows_of(text, delimiter, strict=True)
                    return
        raise self._refusal(
            f"is no gradebook: it lacks the columns {', '.join(_NEEDED)}. Rename it"
        )

    def _cell(self, row: list[str], name: str) -> str:
        column = self._column[name]
        return plain(row[column]).removeprefix("'") if column < len(row) else ""

    def _key(self, row: list[str]) -> tuple[str, str]:
        return self._cell(row, "student"), self._cell(row, "lab")

    def _is_a_grade(self, row: list[str]) -> bool:
        return bool(re.match(r"\d{3}-", self._cell(row, "lab")))

    def _row(self, student: str, lab: str) -> list[str] | None:
        # A spreadsheet that has dropped the apostrophe of '007 goes on to make it 7.
        number = student.lstrip("0")
        row = self._graded.get((number, lab)) if student.isdigit() else None
        shortened = row if row and row[self._column["student"]] == number else None
        return self._graded.get((plain(student), lab), shortened)

    def students(self) -> set[str]:
        return {student for student, _ in self._graded}

    def result(self, student: str, lab: str) -> list[str] | None:
        """The cells from the verdict on."""
        row = self._row(student, lab)
        return row and [self._cell(row, name) for name in COLUMNS[2:]]

    def put(self, student: str, lab: str, result: list[str]) -> None:
        key, rows = (plain(student), lab), self._rows
        if (row := self._row(student, lab)) is None:
            row, first, end = [], self._header + 1, len(rows)
            while end > first and not self._is_a_grade(rows[end - 1]):  # such as a total
                end -= 1
            rows.insert(bisect.bisect(rows, key, first, end, key=self._key), row)
        self._graded[key] = row
        row += [""] * (len(rows[self._header]) - len(row))
        for name, cell in zip(COLUMNS, [*key, *result], strict=True):
            row[self._column[name]] = _as_text(cell) if name in ("student", "message") else cell

    def as_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self._delimiter).writerows(self._rows)
        return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads Zoë
