"""./lab test: meson test, with the reason for each skip."""

import json
import os
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

from course.catalog import Lab
from course.errors import BAD_USAGE, CANNOT_RUN, DONE, FAILED, CourseError
from course.roots import Roots
from course.running.build import SANITIZER_OPTIONS, Build, SanitizerUnavailableError
from course.running.guests import obstacles_for


def skips_in(result: dict[str, str]) -> Counter[str]:
    """How many cases were skipped for each reason.

    One Meson test may hold many cases, and pytest passes though some of its own were skipped.
    """
    said = result.get("stdout", "") + result.get("stderr", "")
    if result["result"] == "SKIP":
        return Counter(re.findall(r"skipped: (.*)", said) or ["it gave no reason"])
    listed = re.findall(r"(?m)^SKIPPED \[(\d+)\] \S+ (.*)", said)
    return Counter(reason for count, reason in listed for _ in range(int(count)))


def _needed_by(build: Build, suites: list[str]) -> list[Path]:
    """Meson would build these by itself, but not under the build's lock."""
    manifest = build.folder / "build.ninja"
    build.compile(manifest)
    targets, tests = (
        json.loads((build.folder / "meson-info" / f"intro-{what}.json").read_bytes())
        for what in ("targets", "tests")
    )
    wanted = {
        target
        for test in tests
        if any(suite.partition(":")[2] in suites for suite in test["suite"])
        for target in test["depends"]
    }
    return [manifest, *(Path(each["filename"][0]) for each in targets if each["id"] in wanted)]


def run_tests(
    roots: Roots, labs: list[Lab], other_suites: list[str], *, strict: bool, sanitizer: str | None
) -> int:
    if "tool" in other_suites and not (roots.source / "common/course/tests").is_dir():
        raise CourseError("a handout does not have the tool's tests", BAD_USAGE)
    build = Build(roots, sanitizer)
    try:
        obstacles = obstacles_for(build, labs, build.folder)
    except SanitizerUnavailableError as error:
        raise CourseError(str(error), CANNOT_RUN) from None
    suites = [lab.number for lab in labs] + other_suites
    # The tool's tests use all that there is.
    build.compile(*([] if "tool" in suites else _needed_by(build, suites)))

    command = ["meson", "test", "-C", str(build.folder), "--no-rebuild", "--print-errorlogs"]
    command += [f"--suite={suite}" for suite in suites]
    if build.launcher:
        command += ["--wrapper", shlex.join(build.launcher)]
    log_name = f"lab-test-{os.getpid()}"  # the tool's own tests run this command inside it
    command.append(f"--logbase={log_name}")
    failed = subprocess.call(command, env=os.environ | SANITIZER_OPTIONS)

    results: list[dict[str, str]] = []
    for log in build.folder.glob(f"meson-logs/{log_name}[.-]*json"):
        results += map(json.loads, log.read_bytes().splitlines())
    skipped = 0
    for result in results:
        for reason, cases in skips_in(result).items():
            how_many = f" ({cases} cases)" * (cases > 1)
            print(f"Skipped {result['name'].partition(':')[2]}{how_many}: {reason}")
            skipped += cases
    ran = {r["name"].partition(":")[2].split()[0] for r in results if r["result"] != "SKIP"}
    skipped_labs = [lab for lab in labs if lab.number not in ran or lab.why_not(obstacles)]
    for lab in skipped_labs:
        print(f"{lab.name} cannot run here{', which --strict does not allow' if strict else ''}.")

    counts = Counter(result["result"] for result in results)
    failures = len(results) - counts["OK"] - counts["SKIP"]
    print(f"{counts['OK']} passed, {failures} failed, {skipped} skipped")
    return FAILED if failed or (strict and skipped_labs) else DONE
