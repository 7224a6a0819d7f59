"""A listing in a lesson is an excerpt of a file that is compiled, and gives no answer away."""

import re

import pytest
from conftest import BUILD, SOURCE

from course.catalog import all_labs
from course.learning.starter import make_starter
from course.roots import Roots

LABS = all_labs(Roots(SOURCE, BUILD, BUILD))
EXERCISES = {lab.reference for lab in LABS}
LISTING = re.compile(r"(?:<!-- from (\S+) -->\n)?```c\n(.*?)```", re.S)


def lines_of(code):
    return [line.strip() for line in code.splitlines() if line.strip()]


def is_excerpt(listing, source):
    """A line "// ..." stands for any number of lines."""
    rest = "\n".join(["", *lines_of(source), ""])
    for run in re.split(r"^\s*// \.\.\.$", listing, flags=re.M):
        _, found, after = rest.partition("\n".join(["", *lines_of(run), ""]))
        if not found:
            return False
        rest = "\n" + after
    return True


def test_an_excerpt_has_whole_lines_in_their_order():
    source = "int a;\n\n  int b;\nint c;\n"
    assert is_excerpt("int a;\nint b;\n", source)
    assert is_excerpt("int a;\n  // ...\nint c;\n// ...\n", source)
    for drifted in ("int a;\nint c;\n", "int c;\n// ...\nint a;\n", "int a\n", "nt a;\n"):
        assert not is_excerpt(drifted, source)


@pytest.mark.parametrize("lab", LABS, ids=lambda lab: lab.name)
@pytest.mark.parametrize("page", ["README.md", "walkthrough.md"])
def test_each_listing_is_in_its_file(lab, page):
    listings = LISTING.findall((lab.folder / page).read_text())
    assert listings, "the page shows no code"
    for name, listing in listings:
        assert name.endswith((".c", ".h")), f"no <!-- from FILE --> stands before:\n{listing}"
        assert is_excerpt(listing, (lab.folder / name).read_text()), f"{name} lacks:\n{listing}"


def test_the_front_pages_listing_is_in_its_file():
    ((name, listing),) = LISTING.findall((SOURCE / "README.md").read_text())
    assert is_excerpt(listing, (SOURCE / name).read_text())


@pytest.mark.parametrize("lab", LABS, ids=lambda lab: lab.name)
def test_only_the_walk_through_shows_an_answer(lab):
    lesson = (lab.folder / "README.md").read_text()
    reference = lab.reference.read_text()
    given = lines_of(make_starter(reference))
    answer = [line for line in lines_of(reference) if line not in given and len(line) > 12]
    for name, listing in LISTING.findall(lesson):
        if (file := (lab.folder / name).resolve()) in EXERCISES:
            assert is_excerpt(listing, make_starter(file.read_text())), listing
        assert len(set(lines_of(listing)) & set(answer)) < 3, listing
