"""The learner's loop: start, check, hint, list and run --mine."""

import errno
import json
import shutil
import subprocess
import threading
from types import SimpleNamespace

import pytest
from conftest import BUILD, QUICK, SOURCE, refusing, run

from course.catalog import select_lab
from course.learning.check import Report, run_steps
from course.roots import Roots
from course.running.cases import CaseResult

REFERENCE = (SOURCE / "labs/101-sync-pwrite/sync_io.c").read_text()
FIRST_LINE = "    size_t done = 0;\n"


@pytest.fixture
def answer(lab, home):
    assert lab("start", "101").returncode == 0
    return home / "work/101-sync-pwrite/sync_io.c"


def checked(lab, *arguments, **options):
    done = lab("check", "--json", *arguments, **options)
    return done.returncode, json.loads(done.stdout)


def test_start_never_overwrites_and_reset_keeps_every_old_answer(lab, answer):
    starter = answer.read_text()
    assert "TODO(1, fd, buffer, length, offset);" in starter
    assert "pwrite(" not in starter
    for text in ("first", "second"):
        answer.write_text(text)
        assert "untouched" in lab("start", "101").stdout
        assert answer.read_text() == text
        lab("start", "101", "--reset")
        assert answer.read_text() == starter
    assert [old.read_text() for old in sorted(answer.parent.glob("*.old*"))] == ["first", "second"]


@pytest.mark.parametrize("number", ["101", "107", "207"])
def test_an_editor_gets_flags_that_find_every_include(number, lab, home):
    lab("start", number)
    (source,) = home.glob("work/*/*.c")
    flags = source.with_name("compile_flags.txt").read_text().splitlines()
    done = run("cc", *flags, "-fsyntax-only", source.name, cwd=source.parent)
    assert (done.returncode, done.stderr) == (0, "")


def test_progress_follows_the_checks(lab, answer):
    def first_lab():
        return lab("list").stdout.splitlines()[0]

    assert " started" in first_lab()
    done = lab("check", "101")
    assert done.returncode == 1
    assert "not written yet" in done.stdout
    answer.write_text(
        REFERENCE.replace("if (got == 0)\n            return -ENODATA;", "if (!got) break;")
    )
    assert "edited since" in first_lab()
    assert "Got 0, expected -ENODATA" in lab("check", "101").stdout
    assert "1 of 3 steps" in first_lab()
    assert lab("hint", "101").stdout.startswith("Step 2")
    answer.write_text(REFERENCE)
    assert lab("check", "101").returncode == 0
    assert " done " in first_lab()
    assert lab("list").stdout.endswith("Next: ./lab start 102\n")


def test_hints_come_one_at_a_time_and_then_all_together(lab, answer):
    hints = [lab("hint", "101").stdout for _ in range(4)]
    assert [hint.count("Hint ") for hint in hints] == [1, 1, 1, 3]
    assert "Hint 2 of 3" in hints[1]


@pytest.mark.parametrize(
    ("code", "verdict", "words"),
    [
        ("oops;", "compile-error", "sync_io.c:"),
        ("void nowhere(void); nowhere();", "compile-error", "nowhere"),
        ("length += (size_t)buffer[length + 3000000];", "crash", "write_all() at sync_io.c:"),
        ("__builtin_trap();", "crash", "Crash"),
        ("_exit(0);", "crash", "exited with status 0"),
        ("_exit(77);", "crash", "exited with status 77"),
        (
            "for (volatile int i = 0; i == 0;) {}",
            "endless-loop",
            "1 thread in write_all() at sync_io.c:",
        ),
        ("while (write(2, buffer, length) > 0) {}", "endless-loop", "Endless loop"),
        ('while (write(2, "onelongword", 11) > 0) {}', "endless-loop", "Endless loop"),
        (
            "static pthread_mutex_t m; pthread_mutex_lock(&m); pthread_mutex_lock(&m);",
            "deadlock",
            "1 thread in write_all() at sync_io.c:",
        ),
    ],
)
def test_each_way_of_going_wrong_has_its_own_verdict(code, verdict, words, lab, answer):
    answer.write_text(
        "#include <pthread.h>\n" + REFERENCE.replace(FIRST_LINE, FIRST_LINE + code, 1)
    )
    status, report = checked(lab, "101")
    assert (status, report["verdict"], report["steps_passed"]) == (1, verdict, 0)
    assert words in report["failure"]["message"]


def test_the_first_failure_is_reported_though_a_later_step_fails_sooner(home):
    lab = select_lab(Roots(SOURCE, BUILD, home), "101")
    slow, (quick, *rest) = lab.tests_of(lab.steps[0])[-1], lab.tests_of(lab.steps[1])
    begun, has_failed = [], threading.Event()

    def result(name, _):
        begun.append(name)
        if name == quick:
            has_failed.set()
        assert name != slow or has_failed.wait(60)
        return CaseResult(name, "failed" if name in (slow, quick) else "passed")

    build, place = SimpleNamespace(sanitizer="address"), SimpleNamespace(is_guest=False)
    report = Report(lab, "sync_io.c", ["not-reached"] * 3)
    run_steps(report, [SimpleNamespace(build=build, place=place, result=result)])
    assert (report.failure.test, report.steps) == (slow, ["failed", "not-reached", "not-reached"])
    assert not set(begun) & {*rest, *lab.tests_of(lab.steps[2])}


def test_a_submission_saved_on_windows_is_checked_and_left_alone(lab, home):
    folder = home / 'Zoë "O\'Brien"'
    folder.mkdir()
    (folder / "sync_io.c").write_bytes(REFERENCE.replace("\n", "\r\n").encode("utf-8-sig"))
    status, report = checked(lab, "101", "--work", folder)
    assert (status, report["verdict"], report["steps_passed"]) == (0, "passed", 3)
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["sync_io.c"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "neither"), (REFERENCE.encode("utf-16"), "UTF-16"), (b" " * (2**20 + 1), "1 MiB")],
    ids=["missing", "utf-16", "huge"],
)
def test_an_unusable_submission_still_gets_a_record(content, cause, lab, home):
    if content:
        (home / "sync_io.c").write_bytes(content)
    status, report = checked(lab, "101", "--work", home)
    assert (status, report["verdict"]) == (2, "no-answer")
    assert cause in report["failure"]["message"]


def test_a_lab_that_cannot_run_here_is_skipped_and_not_passed(lab):
    reference = SOURCE / "labs"
    status, report = checked(
        lab, "105", "--work", reference, through=refusing("io_uring", errno.EPERM)
    )
    assert (status, report["verdict"], report["steps_passed"]) == (77, "skipped", 0)


def test_a_sanitizer_that_dies_before_main_is_neither_a_pass_nor_a_race(lab):
    # No sanitizer can reserve its shadow memory in so little address space.
    cramped = ["prlimit", f"--as={8 << 30}"]
    status, report = checked(lab, "103", "--work", SOURCE / "labs", through=cramped)
    assert (status, report["verdict"]) == (77, "skipped")
    assert any("thread sanitizer is unavailable, because" in skip for skip in report["skips"])


def test_watch_checks_again_on_save(lab, answer):
    with lab.start("check", "101", "--watch", "--json", stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["verdict"] == "not-written"
            answer.with_name("saved").write_text(REFERENCE)
            answer.with_name("saved").replace(answer)
            assert json.loads(process.stdout.readline())["verdict"] == "passed"
        finally:
            process.terminate()


def test_mine_measures_only_passing_code_and_beside_the_reference(lab, home, answer):
    refused = lab("run", "101", "--mine", *QUICK)
    assert (refused.returncode, (home / "data").exists()) == (1, False)

    # It leaves a trace, to show whose code the series ran.
    trace = 'static int once; if (!once++) close(creat("my-code-ran", 0600));\n'
    answer.write_text("#include <fcntl.h>\n" + REFERENCE.replace(FIRST_LINE, FIRST_LINE + trace))
    done = lab("run", "101", "--mine", *QUICK)
    assert done.returncode == 0, done.stderr
    assert (home / "my-code-ran").exists()
    plot = (home / "plots/local/101-sync-pwrite-mine.svg").read_text()
    assert ">mine<" in plot
    assert ">reference<" in plot

    shutil.rmtree(home / "work")
    lab("run", "101", *QUICK)
    assert not (home / "plots/local/101-sync-pwrite-mine.svg").exists()
