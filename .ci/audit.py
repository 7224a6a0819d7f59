"""Runs the slow checks whose inputs have changed since all last ran, and one of the others.

docs/architecture.md says what an audit is.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache
from subprocess import PIPE, STDOUT

from course.catalog import Lab, all_labs
from course.roots import Roots
from course.running.build import Build

ROOTS = Roots.from_environment()
TRAILER = "Audited: all labs"
# The slow tests that belong to no single lab are audited under this name.
REST = "rest"
# No lab's audit depends on these. The tool's own tests cover them, or the mutants do.
UNUSED = re.compile(
    r"common/plot/|common/install/manifest|labs/.*/(plot\.gp|mutants\.toml|walkthrough\.md)"
    r"|common/course/(exploring/(benchmark|stepper)|importing/|reporting/|drive/|measuring/|site/"
    r"|teaching/|tests/(?!slow|conf)|__main__\.py|options\.py|running/packages\.py|meson\.build)"
)


def output_of(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOTS.source, text=True).strip()


@dataclass(frozen=True)
class LongTest:
    path: str
    is_parallel: bool


@cache
def long_tests() -> dict[str, LongTest]:
    """Of the tool. Each is a subject of its own."""
    tests = json.loads((ROOTS.build / "meson-info/intro-tests.json").read_text())
    return {
        test["name"]: LongTest(test["cmd"][-1], test["is_parallel"])
        for test in tests
        if test["suite"][0].endswith(":long")
    } | {"browser": LongTest("common/course/tests/browser", is_parallel=True)}


def inputs_of(subject: str, labs: list[Lab]) -> list[str]:
    """What all labs share, and the labs that the compiler takes files from to build this one."""
    shared = ["lab", "meson.build", "labs/meson.build", "common"]
    if subject == REST:
        return [*shared, "labs", "docs/architecture.md"]  # which has a lab in it
    targets = [f"labs/{subject}-{kind}" for kind in ("test", "example")]
    commands = output_of("ninja", "-C", str(ROOTS.build), "-t", "commands", *targets)
    return shared + [f"labs/{lab.name}" for lab in labs if f"labs/{lab.name}" in commands]


def due_among(subjects: list[str], labs: list[Lab]) -> list[str]:
    if not (last := output_of("git", "log", "-1", "--format=%H", f"--grep=^{TRAILER}$")):
        return subjects
    turn = int(output_of("git", "rev-list", "--count", "HEAD")) % len(subjects)

    def has_changed(subject: str) -> bool:
        if subject in long_tests():
            tool = ["lab", "common", ":!common/install/manifest.txt"]
            tool += ["*.md", "plots"] * (subject == "browser")  # the site is made of these
            return bool(output_of("git", "diff", "--name-only", last, "--", *tool))
        changed = output_of("git", "diff", "--name-only", last, "--", *inputs_of(subject, labs))
        return not all(map(UNUSED.match, changed.splitlines()))

    return [each for at, each in enumerate(subjects) if at == turn or has_changed(each)]


def commands_for(subject: str, labs: list[Lab]) -> list[list[str]]:
    pytest = [shutil.which("pytest-3") or "pytest", "-q", "-rs", "-p", "no:cacheprovider"]
    if test := long_tests().get(subject):
        return [[*pytest, test.path]]
    slow_tests = [*pytest, "common/course/tests/slow", "-k"]
    if subject == REST:
        return [[*slow_tests, f"not ({' or '.join(lab.number for lab in labs)})"]]
    return [["./lab", "test", "--yes", "--strict", "--course", subject], [*slow_tests, subject]]


def audit(subject: str, labs: list[Lab]) -> tuple[bool, str]:
    """Whether it holds, and all that was printed. A skip is no pass."""
    started = time.monotonic()
    runs = [
        subprocess.run(command, cwd=ROOTS.source, stdout=PIPE, stderr=STDOUT, check=False)
        for command in commands_for(subject, labs)
    ]
    said = "".join(run.stdout.decode(errors="replace") for run in runs)
    holds = not any(run.returncode for run in runs) and "\nSKIPPED" not in said
    return holds, f"{said}{subject} took {time.monotonic() - started:.0f} s."


def failures(subjects: list[str], labs: list[Lab], at_once: int) -> list[str]:
    failed = []
    with ThreadPoolExecutor(at_once) as pool:
        running = {pool.submit(audit, subject, labs): subject for subject in subjects}
        for done in as_completed(running):
            holds, said = done.result()
            print(f"\n{said}", flush=True)
            failed += [] if holds else [running[done]]
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"a lab's number, a long test, {REST!r} or 'all'")
    only = parser.parse_args().only

    Build(ROOTS).compile()
    labs = all_labs(ROOTS)
    subjects = [*(lab.number for lab in labs), *long_tests(), REST]
    due = subjects if "all" in only else only or due_among(subjects, labs)
    print(f"To audit: {', '.join(due)}", flush=True)

    alone = [name for name in due if name in long_tests() and not long_tests()[name].is_parallel]
    together = [name for name in reversed(due) if name not in alone]  # the last take longest
    failed = failures(together, labs, len(os.sched_getaffinity(0))) + failures(alone, labs, 1)
    if failed:
        print(f"Failed the audit: {', '.join(failed)}")
    elif due == subjects or not only:
        print(f"So that CI need not repeat this: git commit --amend --trailer '{TRAILER}'")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
