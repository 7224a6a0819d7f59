"""./lab test --course: checks that each lab's exercise can be done and its tests can fail."""

import email
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from course.catalog import Lab
from course.errors import CANNOT_RUN, DONE, FAILED
from course.learning.check import check_once
from course.learning.check_output import in_a_line
from course.learning.starter import make_starter, marked_steps
from course.roots import Roots
from course.running.build import Build, CompileError, SanitizerUnavailableError
from course.running.cases import run_case
from course.running.guests import obstacles_for
from course.running.places import place_for_tests

LEAST_MISTAKES = 3
_MISTAKE_HEADERS = ("Why", "Caught-by", "Verdict", "Says")


@dataclass(frozen=True)
class Finding:
    kind: str  # "reference", "starter", "step" or "mistake"
    name: str
    outcome: str  # "passed", "failed" or "skipped"
    detail: str = ""


def _audit_stage(roots: Roots, lab: Lab, solved: int) -> Finding:
    """With the first steps solved, exactly those pass, and the next is found to be unwritten."""
    reference, total = lab.reference.read_text(encoding="utf-8"), len(lab.steps)
    if solved == total:
        kind, name, source = "reference", "the reference passes", reference
    else:
        kind, source = "step" if solved else "starter", make_starter(reference, solved)
        name = (
            f"step {solved} passes without the rest" if solved else "the starter builds and fails"
        )
    report = check_once(roots, lab, source.encode(), lab.exercise)
    expected = (["passed"] * solved + ["not-written"] + ["not-reached"] * total)[:total]
    if report.cut_short:
        return Finding(kind, name, "failed", in_a_line(report))
    if report.warnings:
        return Finding(kind, name, "failed", report.warnings)
    if report.steps == expected:
        return Finding(kind, name, "passed")
    if report.skips and report.verdict in ("skipped", "not-written"):
        return Finding(kind, name, "skipped", report.skips[0])
    said = report.failure.message if report.failure else ""
    return Finding(kind, name, "failed", f"the steps gave {report.steps}\n{said}")


def patched(file: Path, patch: Path) -> bytes | None:
    """None if the patch does not apply."""
    options = ["--fuzz=0", "--forward", "--silent", "--reject-file=-", "--output=-"]
    done = subprocess.run(["patch", *options, "--", file, patch], capture_output=True, check=False)
    return None if done.returncode else done.stdout


def audit_mistake(roots: Roots, lab: Lab, patch: Path, repeats: int) -> Finding:
    def finding(outcome: str, detail: str = "") -> Finding:
        return Finding("mistake", f"{patch.stem} is caught", outcome, detail)

    message = email.message_from_string(patch.read_text(encoding="utf-8"))
    header = {name: " ".join(message.get(name, "").split()) for name in _MISTAKE_HEADERS}
    if not all(header.values()) or header["Verdict"] in ("passed", "skipped"):
        return finding("failed", f"it needs {', '.join(_MISTAKE_HEADERS)} and a failing verdict")
    is_scenario = any(header["Caught-by"] in lab.scenarios_of(step) for step in lab.steps)
    if not is_scenario and not any(header["Caught-by"] in lab.tests_of(s) for s in lab.steps):
        return finding("failed", f"no step has a test named {header['Caught-by']!r}")
    files = re.findall(r"^--- a/(.*)", patch.read_text(encoding="utf-8"), re.M)
    if len(files) != 1 or files[0] not in [lab.exercise, *(lab.parts if is_scenario else [])]:
        return finding("failed", "it must change the exercise, or for a scenario one of the parts")
    (file,) = files
    if (source := patched(lab.folder / file, patch)) is None:
        return finding("failed", "the patch no longer applies")

    sanitizer = "thread" if header["Verdict"] == "race" else "address"
    build, kind = (Build(roots), "explore") if is_scenario else (Build(roots, sanitizer), "test")
    try:
        if unmet := lab.why_not(obstacles_for(build, [lab], build.folder)):
            return finding("skipped", unmet[0])
        place = place_for_tests(build, lab)
        with build.variant(lab, kind, source, file, file) as variant:
            for run in range(1, repeats + 1):
                case = header["Caught-by"]
                result = run_case(build, place, variant.executable, case, lab.exercise)
                if result.verdict == "skipped":
                    return finding("skipped", result.message)
                if result.verdict != header["Verdict"] or header["Says"] not in result.message:
                    return finding(
                        "failed",
                        f"run {run} should give {header['Verdict']}, and say {header['Says']!r}. "
                        f"It gave {result.verdict}, and said:\n{result.message}",
                    )
    except SanitizerUnavailableError as reason:
        return finding("skipped", str(reason))
    except CompileError as messages:
        return finding("failed", f"it no longer compiles\n{messages}")
    return finding("passed")


def _audit_lab(roots: Roots, lab: Lab, repeats: int) -> Iterator[Finding]:
    marked = marked_steps(lab.reference.read_text(encoding="utf-8"))
    tested = {step.number for step in lab.steps if lab.tests_of(step) or lab.scenarios_of(step)}
    listed = {step.number for step in lab.steps}
    if not marked == tested == listed:
        detail = (
            f"lab.toml has the steps {sorted(listed)}. {lab.exercise} has a comment `// Step N:` "
            f"for {sorted(marked)}, and the tests have a tag [stepN] for {sorted(tested)}."
        )
        yield Finding("step", "each step has a task and a test", "failed", detail)
        return
    for solved in (len(lab.steps), *range(len(lab.steps))):
        yield _audit_stage(roots, lab, solved)
    patches = sorted(lab.folder.glob("tests/mistakes/**/*.patch"))
    if len(patches) < LEAST_MISTAKES:
        yield Finding("mistake", f"there are {LEAST_MISTAKES} planted mistakes", "failed")
    for patch in patches:
        yield audit_mistake(roots, lab, patch, repeats)


def audit_course(roots: Roots, labs: list[Lab], *, repeats: int, strict: bool) -> int:
    findings = []
    for lab in labs:
        print(lab.name, flush=True)
        for finding in _audit_lab(roots, lab, repeats):
            findings.append(finding)
            word = {"passed": "ok", "failed": "FAILED"}.get(finding.outcome, finding.outcome)
            detail = "".join(f"\n            {line}" for line in finding.detail.splitlines())
            print(f"  {word:8}{finding.name}{detail}", flush=True)

    print()
    for kind, claim in (
        ("reference", "references pass"),
        ("starter", "starters build and fail"),
        ("step", "earlier steps pass without the later ones"),
        ("mistake", "mistakes are caught" + (f" on {repeats} runs of {repeats}" * (repeats > 1))),
    ):
        outcomes = [finding.outcome for finding in findings if finding.kind == kind]
        print(f"{outcomes.count('passed')} of {len(outcomes)} {claim}")
    counts = Counter(finding.outcome for finding in findings)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    if counts["failed"] or (strict and counts["skipped"]):
        return FAILED
    return DONE if counts["passed"] else CANNOT_RUN
