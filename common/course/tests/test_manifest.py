"""A handout, the site and an installation have the course's own files, and no others."""

import html
import json
import re
import shutil

import pytest
from classroom import put, reference
from conftest import BUILD, SOURCE, copy_course, run

from course.manifest import MANIFEST, own_files
from course.roots import Roots
from course.site.staging import Stage

LAB = "labs/101-sync-pwrite"
SECRET = "the answers to the exam"
STRAYS = [
    "exam.md",
    "docs/exam-answers.md",
    "docs/track-5xx.md",
    "common/exam.py",
    f"{LAB}/answers.c",
    f"{LAB}/diagrams/exam.svg",
    f"{LAB}/sync_io.c~",
    "labs/grades.csv",
    "data/class/ann.json",
    "data/reference-vm/notes.txt",
    "plots/published-exam/index.html",
    ".devcontainer/token",
]


@pytest.fixture
def course(tmp_path):
    """An instructor's copy, with no git."""
    folder = copy_course(tmp_path / "course")
    for name in STRAYS:
        put(folder / name, SECRET)
    put(folder / "docs/site" / LAB / "sync_io.c.html", SECRET + html.escape(reference("101")))
    put(shutil.copytree(folder / LAB, folder / "labs/501-exam") / "README.md", f"# {SECRET}")
    return folder


def lab(course, *arguments):
    return run("env", "-u", "FASTPATH_BUILD", "sh", course / "lab", *arguments, cwd=course.parent)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def telling(folder):
    names = [name for name in files_in(folder) if "test_manifest" not in name]
    return [name for name in names if SECRET.encode() in (folder / name).read_bytes()]


def test_a_handout_leaves_strays_behind_and_names_them(course, tmp_path):
    done = lab(course, "handout", "out")
    assert done.returncode == 0, done.stderr
    assert telling(tmp_path / "out") == []
    assert own_files(tmp_path / "out") == files_in(tmp_path / "out")
    for name in ("docs/exam-answers.md", "docs/site/", "labs/501-exam/"):
        assert f"\n  {name}\n" in done.stdout
    assert "lists none of the labs" in lab(course, "handout", "other", "501").stderr


def test_a_page_that_is_added_to_the_list_is_handed_out_unless_it_has_a_solution(course, tmp_path):
    with (course / MANIFEST).open("a", newline="\r\n") as manifest:
        manifest.write(f"\n./docs/syllabus.md \n{LAB}/tests/mutants.toml\n")
    put(course / "docs/syllabus.md", "# Syllabus\n")
    put(course / LAB / "tests/mutants.toml", "# A line of the solution\n")
    assert lab(course, "handout", "first", "101", "--until", "101").returncode == 0
    assert (tmp_path / "first/docs/syllabus.md").exists()
    assert not (tmp_path / "first" / LAB / "tests/mutants.toml").exists()
    put(course / "docs/syllabus.md", reference("101"))
    assert "docs/syllabus.md has " in lab(course, "handout", "second", "101").stderr
    assert not (tmp_path / "second").exists()


def test_the_site_leaves_them_behind_even_if_a_page_links_to_one(course, tmp_path):
    for page in [*course.glob("docs/*.md"), *course.glob("labs/[1-4]*/README.md")]:
        if SECRET not in page.read_text():
            page.write_text("# A page\n\n[Its folder](.)\n")
    put(course / "README.md", "# Course\n\n[a](docs/exam-answers.md) [b](data) [c](plots)\n")
    shutil.rmtree(course / "data/reference-vm")  # so that no plot is drawn
    stage = Stage(Roots(course, BUILD, course), tmp_path / "stage")
    stage.fill()
    assert f"{LAB}/sync_io.c.md" in files_in(stage.folder)
    assert telling(stage.folder) == []
    assert [problem for problem in stage.problems if "exam-answers" in problem]


def test_an_installation_leaves_them_behind(course, tmp_path):
    """With only the part of the build that installs, since the rest is slow to set up."""
    put(course / "meson.build", "project('course')\nfs = import('fs')\nsubdir('common/install')\n")
    for command in (
        ["setup", "--prefix", tmp_path / "prefix", "build"],
        ["install", "-C", "build"],
    ):
        done = run("meson", *command, cwd=course)
        assert done.returncode == 0, done.stdout
    assert files_in(tmp_path / "prefix/share/fastpath-labs") == own_files(SOURCE)
    assert run(tmp_path / "prefix/bin/lab", "handout", "out", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out/.gitattributes").exists()


def test_the_version_is_the_one_that_meson_has_and_the_changelog_begins_with():
    project = json.loads((BUILD / "meson-info/intro-projectinfo.json").read_text())
    assert run(SOURCE / "lab", "--version").stdout == f"Fastpath Labs {project['version']}\n"
    headings = re.findall(r"(?m)^## (.*)", (SOURCE / "docs/changelog.md").read_text())
    assert project["version"] in headings[0]
