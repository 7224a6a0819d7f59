"""What a handout holds. term/test_term.py builds one, and works in it."""

import re
import shutil

import pytest
from classroom import LABS, put, reference
from conftest import LAB, run

from course.catalog import select_lab
from course.learning.answer_text import unfollowed_calls
from course.learning.starter import make_starter
from course.roots import Roots

# Given code that has a fifth of the lines of a solution, since one lab grows out of the other.
RESEMBLES = {"105": ["labs/106-uring-durable/durable_io.c"], "203": ["labs/202-aba/stack.c"]}


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's a handout")
    done = run(*LAB, "handout", folder)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


@pytest.fixture(scope="module")
def texts(handout):
    files = [file for file in handout[0].rglob("*") if file.is_file()]
    return {
        str(file.relative_to(handout[0])): " ".join(file.read_text(errors="replace").split())
        for file in files
    }


@pytest.mark.parametrize("number", LABS)
def test_no_line_of_a_solution_is_in_it_but_for_what_other_programs_need(number, handout, texts):
    """A line such as a fence is also in other C code, without which the course cannot build."""
    starter = " ".join(lines_of(make_starter(reference(number))))
    solution = {
        line for line in lines_of(reference(number)) if len(line) >= 25 and line not in starter
    }
    assert len(solution) >= 3
    held = {name: {line for line in solution if line in text} for name, text in texts.items()}
    programs = {name for name in texts if name.endswith((".c", ".h", ".cpp", ".hpp"))}
    needed = set().union(*(held[name] for name in programs))
    assert {name: lines - needed for name, lines in held.items() if lines - needed} == {}
    assert not held[f"labs/{LABS[number].name}/{LABS[number].exercise}"]
    similar = [name for name in programs if len(held[name]) >= max(3, len(solution) / 5)]
    assert similar == RESEMBLES.get(number, [])
    assert all(name in handout[1] for name in similar), "the instructor should be told"


def test_it_has_no_patch_history_walk_through_or_test_of_the_tool(handout, texts):
    telling = r"\.patch$|mutants|walkthrough|in_one_file|is-the-solution|^\.git/|course/tests/"
    assert [name for name in texts if re.search(telling, name)] == []
    for lab in LABS.values():
        lesson = texts[f"labs/{lab.name}/README.md"]
        assert "## The reference code This handout leaves it out. ## Mistakes" in lesson
        assert "<details>" in lesson and not re.search(r"link is a (small )?patch|\.patch", lesson)
        assert "**The starter.**" in lesson and not re.search("walkthrough|in_one_file", lesson)
        assert "SOLUTION" not in texts[f"labs/{lab.name}/{lab.exercise}"]
        assert "hints" in texts[f"labs/{lab.name}/lab.toml"]
    assert "/work" not in texts[".gitignore"] and ".github/workflows/check.yml" in texts


def test_its_links_lead_somewhere(handout):
    for page in handout[0].rglob("*.md"):
        for target in re.findall(r"\]\((?!https?:)([^)# ]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_start_gives_the_usual_starter_and_what_needs_a_reference_says_so(handout, tmp_path):
    folder = shutil.copytree(handout[0], tmp_path / "copy")

    def lab(*arguments):
        return run("env", "-u", "FASTPATH_BUILD", folder / "lab", *arguments, cwd=folder)

    assert lab("start", "105").returncode == 0
    started = folder / "work" / "105-uring-basics" / "uring_io.c"
    assert started.read_text() == make_starter(reference("105"))
    for refused in (
        ["export", "105", "out"],
        ["test", "105"],
        ["replay", "203", "three pops", "--reference"],
        ["handout", "again"],
        ["grade", "work", "--csv", "g.csv"],
    ):
        done = lab(*refused)
        assert done.returncode == 2 and "handout" in done.stderr, refused


def test_a_call_that_only_the_withheld_reference_makes_excuses_no_failure(handout):
    lab = select_lab(Roots(handout[0], handout[0], handout[0]), "102")
    answer = reference("102").encode() + b"void mine(void) { sync(); }"
    assert "mmap(" in reference("102")
    assert unfollowed_calls(answer, lab, "", {"mmap64", "madvise", "sync"}, set()) == ["sync"]


def test_only_the_named_labs_are_withheld_and_later_ones_can_be_left_out(lab, home):
    done = lab("handout", "out", "105", "--until", "105")
    assert "5 labs, 1 without a solution" in done.stdout and "resembles" not in done.stdout
    labs = home / "out" / "labs"
    assert (labs / "101-sync-pwrite" / "sync_io.c").read_text() == reference("101")
    assert (labs / "101-sync-pwrite" / "tests/mistakes").is_dir()
    assert not (labs / "105-uring-basics" / "tests/mistakes").exists()
    assert not list(labs.glob("106*")) and "'106-" not in (labs / "meson.build").read_text()


def test_a_single_file_that_shows_a_later_labs_answer_is_withheld_with_it(lab, home):
    assert lab("handout", "out", "307").returncode == 0
    labs = home / "out" / "labs"
    kept = sorted(file.parent.name[:3] for file in labs.glob("*/in_one_file.c"))
    assert kept == ["103", "104", "105"]
    assert "in_one_file" not in (labs / "304-read-write" / "README.md").read_text()
    assert (labs / "304-read-write" / "one_sided.c").read_text() == reference("304")


def test_it_writes_over_nothing(lab, home):
    put(home / "out" / "README.md", "mine")
    done = lab("handout", "out")
    assert done.returncode == 2 and "not an empty folder" in done.stderr
    assert [path.read_text() for path in (home / "out").iterdir()] == ["mine"]
