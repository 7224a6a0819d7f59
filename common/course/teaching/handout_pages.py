"""The lessons and the manual, as a handout has them."""

import posixpath
import re
from collections.abc import Collection

from course.catalog import Lab
from course.errors import CourseError

_WALK_THROUGH = re.compile(r"^(## The reference code\n).*?(?=^## )", re.S | re.M)
_WALK_THROUGH_ROW = re.compile(r"^\| \[`walkthrough\.md`.*\n", re.M)
# Its subsection, and its row in the table of files.
_IN_ONE_FILE = re.compile(
    r"^### The whole idea in one file\n[\s\S]*?(?=^##)|^\| \[`in_one_file\.c`.*\n", re.M
)
_SOLUTION_ROW = re.compile(r"\*\*The solution\.\*\* (`[^`]*`) .*\|")
# The paragraph that introduces the patches, and a command that takes one.
_PATCHES = re.compile(
    r"(?<=## Mistakes people make\n\n)(?!- )(?:.+\n)*.*\bpatch.*\n(?:.+\n)*\n"
    r"|^[^-\s].* labs/\S+/mistakes/\S+\.patch\n",
    re.M,
)
_LINK = re.compile(r"!?\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\((?!\w+:)([^)#\s]+)[^)]*\)")
_CODE = re.compile(r"(^```.*?^```)", re.S | re.M)
_LESSON_NOTE = """\
> In this handout, `{lab.exercise}` is the starter, so the lesson's example stops at a `TODO`.
> Once your answer passes, `./lab export {lab.number} DIR --mine` builds the example with it.
"""
_README_NOTE = """\
> This is a handout for a class. It lacks the solutions of {labs}.
> Your answers go in `work/`, and a lab that builds on one of those uses your own answer to it.
> [Working in a handout](docs/instructors.md#working-in-a-handout) says what else differs.
"""


def _after_title(page: str, note: str) -> str:
    title, _, rest = page.partition("\n")
    return f"{title}\n\n{note}{rest}"


def lesson_without_solution(page: str, lab: Lab) -> str:
    page, count = _WALK_THROUGH.subn(r"\1\nThis handout leaves it out.\n\n", page)
    if count != 1:
        raise CourseError(f'the lesson of {lab.name} needs one section "The reference code"')
    for telling in (_WALK_THROUGH_ROW, _PATCHES):
        page = telling.sub("", page)
    page = _SOLUTION_ROW.sub(r"**The starter.** \1 gives you a copy to work in. |", page)
    return _after_title(page, _LESSON_NOTE.format(lab=lab))


def lesson_without_single_file(page: str) -> str:
    return _IN_ONE_FILE.sub("", page)


def front_page(page: str, withheld: list[Lab], *, is_all: bool) -> str:
    numbers = f"lab{'s' * (len(withheld) > 1)} {', '.join(lab.number for lab in withheld)}"
    return _after_title(page, _README_NOTE.format(labs="the labs" if is_all else numbers))


def without_dead_links(page: str, name: str, present: Collection[str]) -> str:
    """A link to something that was left out becomes its text."""

    def mended(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link[2]))
        return link[0] if target in present else link[1]

    parts = _CODE.split(page)
    parts[::2] = [_LINK.sub(mended, prose) for prose in parts[::2]]
    return "".join(parts)
