"""The schedule explorer as a learner meets it: check, replay and the audit of the orders."""

import json
import re
import shlex

import pytest
from conftest import BRIEF, SOURCE, run

from course.auditing.orders import finding_in, mutants_of
from course.errors import CourseError
from course.running.supervise import Ending

LAB = SOURCE / "labs/203-tagged-freelist"


def answer(home, mistake=None):
    file = home / "work" / LAB.name / "stack.c"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes((LAB / "stack.c").read_bytes())
    if mistake:
        assert run("patch", file, LAB / "tests/mistakes" / f"{mistake}.patch").returncode == 0
    return file


def test_a_failure_shows_its_schedule_and_the_command_replays_it(lab, home):
    answer(home, "tag-not-incremented")
    checked = lab("check", "203")
    assert checked.returncode == 1
    assert re.search(r"Step 1 .* passed \([\d,]+ schedules\)", checked.stdout)
    rows = re.findall(r"\d +stack\.c:\d+ .*", checked.stdout)
    assert re.search(r"stack_pop +CAS acquire stack.top +\(A, 0\) -> \(B, 0\)", rows[-1])

    command = shlex.split(re.search(r"Replay: (.*)", checked.stdout)[1])
    assert command[:3] == ["./lab", "replay", "203"]
    replayed = lab(*command[1:])
    assert replayed.returncode == 1
    assert re.findall(r"\d +stack\.c:\d+ .*", replayed.stdout) == rows

    answer(home)
    repaired = lab(*command[1:])
    assert repaired.returncode == 0
    assert "Nothing goes wrong" in repaired.stdout
    assert "(A, 3) (fails)" in repaired.stdout


def test_a_failed_check_names_the_page_that_steps_through_it(lab, home):
    file = answer(home, "tag-not-incremented")
    command = re.search(r"in a browser: (.*)", lab("check", "203").stdout)[1]
    assert lab(*shlex.split(command)[1:]).stdout.endswith("Step through it: steps.html\n")
    page = (home / "steps.html").read_text()
    shown = json.loads(re.search(r'id="execution"[^>]*>(.*?)</script>', page, re.S)[1])
    assert str(home) not in page and shown["message"].startswith("Broken invariant")
    last = [step for step in shown["steps"] if step["operation"] == "CAS"][-1]
    assert shown["sources"][last["file"]] == file.read_text().split("\n")
    assert shown["steps"][last["reads_from"] - 1]["written"] == last["read"] == "(A, 0)"


def test_the_manual_lists_the_scenarios_that_have_a_bound():
    manual = (SOURCE / "docs/explorer.md").read_text()
    for file in SOURCE.glob("labs/*/tests/scenarios.cpp"):
        for case in file.read_text().split('TEST_CASE("')[1:]:
            row = "| {} | {} |".format(file.parents[1].name[:3], case.partition('"')[0])
            assert (row in manual) == (".bounded = true" in case), row


def test_a_schedule_in_the_environment_does_not_weaken_a_check(lab, home):
    answer(home, "tag-not-incremented")
    lab.options["env"]["FASTPATH_SCHEDULE"] = "1"
    report = json.loads(lab("check", "203", "--json").stdout)
    assert (report["verdict"], report["steps_passed"]) == ("failed", 1)
    assert report["schedules"] > 100  # a replay is one for each scenario


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("replay 101 anything", "no scenarios"),
        ("replay 203 nobody --reference", "does not name one"),
        ("replay 203 pop --reference", "does not name one"),
        ("replay 203 harmless 15 --reference", "is no schedule"),
        ("replay 203 harmless", "./lab start 203"),
        ("run 202 --mine", "no code to measure"),
        ("test 101 --orders", "such as 2xx"),
    ],
)
def test_bad_usage_names_the_cause(arguments, cause, lab):
    done = lab(*arguments.split())
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_run_of_both_tracks_gives_each_lab_its_own_options(lab, home):
    done = lab("run", "101", "204", *BRIEF, "--size=8M")
    assert done.returncode == 0, done.stderr
    about = json.loads((home / "data/local/204-refcount-freelist.json").read_text())
    assert "filesystem" not in about["machine"]
    assert (home / "plots/local/204-refcount-freelist-threads.svg").exists()


def test_each_order_is_weakened_alone_and_keeps_the_comment_of_its_statement():
    source = """{
    // memory_order_release, the explorer
    // cannot see.
    swap(&a,
         memory_order_acq_rel, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst); // memory_order_acquire
}"""
    excuse = "memory_order_release, the explorer cannot see."
    mutants = list(mutants_of(source))
    assert [(m.line, m.change, m.comment) for m in mutants] == [
        (5, "acq_rel to acquire", excuse),
        (5, "acq_rel to release", excuse),
        (6, "no fence", ""),
        (6, "seq_cst to acq_rel", ""),
    ]
    assert mutants[0].source == source.replace("acq_rel", "acquire")


@pytest.mark.parametrize(
    ("ending", "report"),
    [
        (Ending(-9, "", None), ""),
        (Ending(127, "error while loading shared libraries", None), ""),
        (Ending(77, "skipped: no membarrier", None), ""),
        (Ending(-9, "", "timeout"), "FAILED:"),
        (Ending(1, "Too many schedules: ", None), "FAILED: the explorer's verdict: unsupported"),
    ],
)
def test_a_weakened_order_is_not_caught_by_scenarios_that_did_not_run(ending, report):
    with pytest.raises(CourseError, match="no result"):
        finding_in(ending, report)


def test_a_weakened_order_is_caught_by_a_finding(lab):
    done = lab("test", "201", "--orders")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"caught .* release to relaxed: data race", done.stdout)
