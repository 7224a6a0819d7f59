"""Stored results, format 1. docs/results.md describes it."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

from course.errors import CourseError
from course.roots import replace_files, shown

FORMAT = 1
SIZE_LIMIT_MIB = 1
# Past any real figure, and far enough from the ends of a float for ratios and axes.
_SMALLEST, _LARGEST = 1e-30, 1e30
_PLAIN_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Row:
    experiment: str
    series: str
    x: float
    metric: str
    unit: str
    median: float
    min: float
    max: float
    repeats: float


# Rows that measure nothing, and tell a plot what to mark. These are in the order of marks.gp.
LANDMARKS = ("before_efficiency", "before_other_node", "before_siblings", "cores")
MARKS = (*LANDMARKS, "map_place", "map_of", "map_node", "map_sibling", "map_efficiency")

COLUMNS = [column.name for column in fields(Row)]
_NUMERIC = {column.name for column in fields(Row) if column.type is float}


@dataclass(frozen=True)
class Results:
    """One lab on one machine."""

    rows: list[Row]
    about: dict[str, Any]  # the JSON file; empty if there is none


def _decimal_mark(lines: list[str], delimiter: str) -> str:
    """Spreadsheets mostly separate by semicolons because their decimal mark is the comma."""
    text = "".join(lines)
    has_decimal_points = re.search(r';[ "]*\d+\.(\d\d?|\d{4,})\b', text)
    has_decimal_commas = re.search(r';[ "]*\d+,\d', text)
    return "," if delimiter == ";" and (has_decimal_commas or not has_decimal_points) else "."


def _number(text: str, column: str, decimal_mark: str) -> float:
    if decimal_mark == "," and "." in text:
        raise ValueError(f"{column} is {text!r}, where the point may or may not mark thousands")
    plain = text.replace(decimal_mark, ".")
    if not _PLAIN_NUMBER.fullmatch(plain):
        raise ValueError(f"{column} is {text!r}, and should be a plain number that is not negative")
    if (number := float(plain)) and not _SMALLEST <= number <= _LARGEST:
        raise ValueError(f"{column} is {text!r}, which no measurement can be")
    return number


@lru_cache(maxsize=4096)  # a class has a million rows, and most of their cells repeat
def _value(text: str, column: str, decimal_mark: str) -> Any:
    if not text:
        raise ValueError(f"{column} is empty")
    if not text.isprintable():
        raise ValueError(f"{column} is {text!r}, which has an invisible character")
    if column in _NUMERIC:
        return _number(text, column, decimal_mark)
    return text if column == "unit" else text.lower()


def _row(cells: Iterable[str], decimal_mark: str) -> Row:
    row = Row(*map(_value, cells, COLUMNS, repeat(decimal_mark)))
    if not row.min <= row.median <= row.max:
        raise ValueError("the median is not between min and max")
    return row


def _find_header(lines: list[str], origin: str) -> tuple[int, str, list[str]]:
    """Its index, its delimiter and its names. A title may stand above it."""
    for index, line in enumerate(lines):
        for delimiter in ",;\t":
            names = [name.strip(' "').lower() for name in line.strip("\r\n").split(delimiter)]
            if set(COLUMNS) <= set(names):
                if any(names.count(column) > 1 for column in COLUMNS):
                    raise CourseError(f"{origin}, line {index + 1}: a column is named twice")
                return index, delimiter, names
    raise CourseError(f"{origin}: no line is a header with the columns {', '.join(COLUMNS)}")


def parse_rows(text: str, origin: str) -> list[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    header, delimiter, names = _find_header(lines, origin)
    decimal_mark = _decimal_mark(lines[header:], delimiter)
    reader = csv.reader(lines[header + 1 :], delimiter=delimiter, skipinitialspace=True)
    in_order = itemgetter(*map(names.index, COLUMNS))
    rows: dict[tuple[str, str, float, str], Row] = {}
    units: dict[tuple[str, str], str] = {}
    try:
        for cells in (list(map(str.strip, record)) for record in reader):
            if not any(cells):
                continue
            if any(cells[len(names) :]):
                raise ValueError("it has more cells than the header; is a comma inside a number?")
            row = _row(in_order(cells + [""] * len(names)), decimal_mark)
            if rows.setdefault((row.experiment, row.series, row.x, row.metric), row) is not row:
                raise ValueError("the same point stands on an earlier line")
            unit = units.setdefault((row.experiment, row.metric), row.unit)
            if unit.lower() != row.unit.lower():
                raise ValueError(f"{row.metric} is in {row.unit!r} here and in {unit!r} above")
    except (ValueError, csv.Error) as error:
        raise CourseError(f"{origin}, line {header + 1 + reader.line_num}: {error}") from None
    return list(rows.values())


def format_rows(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in rows:
        writer.writerow(cell if isinstance(cell, str) else f"{cell:.12g}" for cell in astuple(row))
    return text.getvalue().encode()


def read_text(path: Path, limit_mib: int = SIZE_LIMIT_MIB) -> str:
    if not path.is_file() or path.stat().st_size > limit_mib << 20:
        raise CourseError(f"{shown(path)} is not a plain file of at most {limit_mib} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f"{shown(path)} is not UTF-8; save it in that encoding") from None


def _read_about(path: Path) -> dict[str, Any]:
    try:
        about = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise CourseError(f"{shown(path)}, line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError):
        raise CourseError(f"{shown(path)} has too long a number, or too deep a nesting") from None
    version = about.get("format") if isinstance(about, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise CourseError(
            f"{shown(path)} is in format {version}, from a newer release. "
            f"This one reads format {FORMAT}"
        )
    if not isinstance(about, dict) or version != FORMAT:
        raise CourseError(
            f"{shown(path)} is not in format {FORMAT}, the one that this release reads"
        )
    skipped = about.get("skipped", [])
    records = [about.get("machine", {}), about.get("parameters", {})]
    if not isinstance(skipped, list) or not all(isinstance(r, dict) for r in records + skipped):
        raise CourseError(f"{shown(path)}: machine, parameters and each skip must be objects")
    return about


def load_results(folder: Path, lab_name: str) -> Results | None:
    table, about = folder / f"{lab_name}.csv", folder / f"{lab_name}.json"
    if not table.exists():
        return None
    description = _read_about(about) if about.exists() else {}
    return Results(parse_rows(read_text(table), shown(table)), description)


def result_files(folder: Path, lab_name: str, results: Results) -> dict[Path, bytes]:
    about = json.dumps({"format": FORMAT} | results.about, indent=2) + "\n"
    files = {
        folder / f"{lab_name}.csv": format_rows(results.rows),
        folder / f"{lab_name}.json": about.encode(),
    }
    for path, content in files.items():
        if len(content) > SIZE_LIMIT_MIB << 20:
            raise CourseError(f"{shown(path)} would be over {SIZE_LIMIT_MIB} MiB, the limit")
    return files


def store_results(folder: Path, lab_name: str, results: Results) -> None:
    replace_files(result_files(folder, lab_name, results))
