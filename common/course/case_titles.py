"""Finds the Catch2 test cases in source files, however their first lines are wrapped.

Meson must know its tests before any program is built that could list them. So it runs
`python3 -m course.case_titles FILE…`, which prints a line for each case: its title, the argument
that runs it, and its tags, with tabs between. A test holds that list to the built programs' own.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from course.errors import CourseError

_LITERAL = r'"((?:\\.|[^"\\])*)"'
_LITERALS = r'((?:\s*"(?:\\.|[^"\\])*")+)\s*'
_CASE = re.compile(rf"^[ \t]*TEST_CASE\s*\((?:{_LITERALS}(?:,{_LITERALS})?\))?", re.M)


@dataclass(frozen=True)
class Case:
    title: str
    tags: str


def _joined(literals: str) -> str:
    return re.sub(r"\\(.)", r"\1", "".join(re.findall(_LITERAL, literals)))


def cases_in(source: Path) -> list[Case]:
    found = _CASE.findall(source.read_text(encoding="utf-8"))
    if not all(title for title, _ in found):
        raise CourseError(f"{source}: a TEST_CASE needs its title and tags as string literals")
    return [Case(_joined(title), _joined(tags)) for title, tags in found]


def as_filter(*titles: str) -> str:
    """The argument with which a Catch2 program runs those cases."""
    return ",".join(re.sub(r'[\\,\["~]', r"\\\g<0>", title) for title in titles)


if __name__ == "__main__":
    try:
        for case in (case for file in sys.argv[1:] for case in cases_in(Path(file))):
            print(case.title, as_filter(case.title), case.tags, sep="\t")
    except CourseError as error:
        sys.exit(str(error))
