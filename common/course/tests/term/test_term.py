"""A whole term: hand out, answer, collect and grade. It builds a second course, so it is slow."""

import os
import shutil
import textwrap

import pytest
from classroom import FORGERY, LABS, mistaken, put, reference, rows_in
from conftest import LAB, QUICK, require_guest, run

from course.auditing.exercises import patched
from course.learning.starter import make_starter, starter_of


class Student:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("FASTPATH_")}

    def lab(self, *arguments):
        return run(self.folder / "lab", *arguments, cwd=self.folder, env=self.environment)

    def answers(self, number, text):
        put(self.folder / "work" / LABS[number].name / LABS[number].exercise, text)

    def pushes(self, scratch):
        """Runs the workflow's script as GitHub does. Returns its status and the summary."""
        workflow = (self.folder / ".github" / "workflows" / "check.yml").read_text()
        script = textwrap.dedent(workflow.partition("run: |\n")[2])
        summary = put(scratch / "summary", "")
        settings = {"GITHUB_STEP_SUMMARY": str(summary), "RUNNER_TEMP": str(scratch)}
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        done = run(*shell, cwd=self.folder, env=self.environment | settings)
        return done.returncode, summary.read_text()


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("term") / "my course"
    assert run(*LAB, "handout", folder).returncode == 0
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def student(course):
    shutil.rmtree(course / "work", ignore_errors=True)
    return Student(course)


def test_a_lab_is_built_on_the_student_s_own_earlier_answer(student):
    student.answers("102", reference("102"))
    student.answers("101", "int x = ;")
    said = student.lab("check", "102").stdout
    assert "answer to lab 101, and that is what does not compile" in said
    (student.folder / "work" / "101-sync-pwrite" / "sync_io.c").unlink()
    for command in ("check", "hint"):
        said = student.lab(command, "102").stdout
        assert "your own answer to lab 101, whose step" in said and "./lab start 101" in said
    student.answers("101", reference("101").replace("pwrite(fd", "pwrite(-1"))
    said = " ".join(student.lab("check", "102").stdout.split())
    assert "lab 101, which fails its own check" in said
    student.answers("101", reference("101"))
    assert student.lab("check", "102").returncode == 0
    student.answers("102", mistaken("102", "msync-async"))
    done = student.lab("check", "102")
    assert done.returncode == 1 and "builds on" not in done.stdout


def test_the_learner_s_loop_works_in_a_handout(student):
    assert student.lab("start", "101").returncode == 0
    assert "Hint 1 of" in student.lab("hint", "101").stdout
    student.answers("101", mistaken("101", "eintr-is-an-error"))
    gdb = ["-batch", "-ex", "break write_all", "-ex", "run", "-ex", "backtrace"]
    assert "work/101-sync-pwrite/sync_io.c:" in student.lab("debug", "101", "--", *gdb).stdout
    assert "no answer of yours that passes" in student.lab("run", "101", *QUICK).stdout
    for number in ("101", "105"):
        student.answers(number, reference(number))
    done = student.lab("run", "101", "--mine", *QUICK)
    assert done.returncode == 0 and "figures of your own code" in done.stdout, done.stderr
    done = student.lab("run", "105", "--mine", *QUICK)
    assert done.returncode == 0 and "no reference for 103 and 104" in done.stdout, done.stderr
    measured = rows_in(student.folder / "data" / "local" / "105-uring-basics.csv")
    assert {row["series"] for row in measured} == {"io_uring"}
    assert student.lab("export", "105", "copier", "--mine").returncode == 0
    assert run("make", "-C", "copier", cwd=student.folder).returncode == 0
    assert run("copier/example", "LICENSE", "copy", cwd=student.folder).returncode == 0


@pytest.mark.parametrize(("earlier", "later"), [("204", "211"), ("301", "302"), ("101", "401")])
def test_each_kind_of_lab_can_be_done_in_a_handout(student, earlier, later):
    if LABS[later].guests:
        require_guest()
    student.answers(later, reference(later))
    done = student.lab("check", later)
    assert done.returncode == 1 and f"your own answer to lab {earlier}" in done.stdout, done
    student.answers(earlier, reference(earlier))
    done = student.lab("check", later)
    assert done.returncode == 0, done


def test_from_a_student_s_repository_to_the_gradebook(student, lab, home):
    assert student.pushes(home) == (0, "There is no answer in work/ yet.\n")
    student.answers("101", reference("101"))
    student.answers("102", make_starter(reference("102"), 1))
    status, summary = student.pushes(home)
    assert status == 1 and "3 of 3 steps  passed" in summary and "1 of 3 steps" in summary

    shutil.copytree(student.folder, home / "in" / "clone", symlinks=True)
    shutil.make_archive(home / "in" / "zip", "zip", student.folder, "work")
    shutil.copytree(student.folder / "work" / "102-direct-io", home / "in" / "only 102")
    assert lab("grade", "in", "--csv", "g.csv").returncode == 0
    steps = [(row["student"], row["steps_passed"]) for row in rows_in(home / "g.csv")]
    assert steps == [
        *[("clone", "3"), ("clone", "1")],
        *[("only 102", "0"), ("only 102", "1")],
        *[("zip", "3"), ("zip", "1")],
    ]


@pytest.mark.parametrize("number", LABS)
def test_every_lab_is_graded_in_the_sandbox(lab, home, number):
    graded = LABS[number]
    if graded.guests:
        require_guest()
    patches = sorted(graded.folder.glob("tests/mistakes/*.patch"))
    patch = next(p for p in patches if f"--- a/{graded.exercise}" in p.read_text())
    put(home / "in" / "mistaken" / graded.exercise, patched(graded.reference, patch))
    put(home / "in" / "forger" / graded.exercise, starter_of(graded) + FORGERY)
    # The reference is tried first, and unless that passes these are skipped.
    done = lab("grade", "in", number, "--csv", "g.csv")
    assert done.returncode == 0, done.stderr
    forger, wrong = rows_in(home / "g.csv")
    assert forger["steps_passed"] == "0" and forger["verdict"] != "compile-error"
    assert wrong["verdict"] in ("failed", "crash", "race", "deadlock", "endless-loop", "timeout")


def test_a_guest_sees_only_its_sandbox_and_cannot_write_there(lab, home):
    require_guest()
    paths = [LABS["301"].reference, home / "in", "/usr/bin/env"]
    tries = "".join(f'printf("%d", access("{path}", F_OK) == 0);' for path in paths)
    tries += 'printf(" %d", fopen("/tmp/made-by-a-test", "w") != NULL); fflush(stdout); _Exit(1);'
    looking = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    looking += f"__attribute__((constructor)) static void early(void) {{ {tries} }}"
    put(home / "in" / "ann" / "setup.c", reference("301") + looking)
    assert lab("grade", "in", "301", "--csv", "g.csv").returncode == 0
    assert "  001 0\n" in (home / "g-feedback" / "ann.txt").read_text()
