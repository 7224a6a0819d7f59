"""Judges one version of a lab's exercise file, step by step."""

import codecs
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from course.catalog import Lab, Step, all_labs
from course.errors import BAD_USAGE, CANNOT_RUN, DONE, FAILED, CourseError
from course.learning.answer_text import as_compiled, unfollowed_calls
from course.roots import Roots, shown
from course.running.blame import Conditions, Control, MachineError, confirmed
from course.running.build import Build, CompileError, SanitizerUnavailableError, Variant
from course.running.cases import CaseResult, run_case, run_together
from course.running.guests import obstacles_for
from course.running.places import OUT_OF_TIME, Place, place_for_tests
from course.running.room import lack_of_room

SOURCE_LIMIT = 1 << 20


@dataclass
class Report:
    lab: Lab
    file: str
    steps: list[str]  # "passed", "skipped", "not-reached" or the verdict of the failure
    failure: CaseResult | None = None
    skips: list[str] = field(default_factory=list)
    warnings: str = ""
    schedules: dict[int, int] = field(default_factory=dict)  # how many were covered, by step number
    cut_short: dict[str, int] = field(default_factory=dict)  # by scenario: executions covered
    in_guest: bool = False
    options: list[str] = field(default_factory=list)  # that lead another command to this answer
    waits_for: Lab | None = None  # in a handout: the earlier lab whose answer is what fails
    built: tuple[Build, set[str]] | None = None  # with a sanitizer, and its undefined symbols there

    def note(self, build: Build, variant: Variant) -> None:
        self.warnings = variant.warnings or self.warnings
        if build.sanitizer:
            self.built = build, variant.undefined

    @staticmethod
    def unchecked(lab: Lab, file: str, verdict: str, why: str) -> "Report":
        """For an answer on which no test was run."""
        if verdict == "skipped":
            return Report(lab, file, ["skipped"] * len(lab.steps), skips=[why])
        return Report(lab, file, ["not-reached"] * len(lab.steps), CaseResult("", verdict, why))

    @property
    def verdict(self) -> str:
        if self.failure:
            return self.failure.verdict
        return "skipped" if self.skips else "passed"

    @property
    def status(self) -> int:
        return {"passed": DONE, "skipped": CANNOT_RUN}.get(self.verdict, FAILED)


def answer_from(stream: IO[bytes], name: str) -> bytes:
    source = stream.read(SOURCE_LIMIT + 1)
    if len(source) > SOURCE_LIMIT:
        raise CourseError(f"{name} is over 1 MiB, the limit for an answer", BAD_USAGE)
    if b"\0" in source:
        raise CourseError(f"{name} is UTF-16 or not text; save it as UTF-8", BAD_USAGE)
    # A compiler accepts the mark only at the very start, and a line is about to go before it.
    return source.removeprefix(codecs.BOM_UTF8)


def read_answer(path: Path) -> bytes:
    with path.open("rb") as stream:
        return answer_from(stream, shown(path))


@dataclass
class Tests:
    """One of a lab's test programs, built with the answer."""

    build: Build
    program: Path
    place: Place
    control: Control | None = None  # without one, a failure is believed at once
    known: dict[str, CaseResult] = field(default_factory=dict)  # which need no run of their own

    def result(self, name: str, shown_as: str) -> CaseResult:
        def run() -> CaseResult:
            return run_case(self.build, self.place, self.program, name, shown_as)

        first = self.known.get(name) or run()
        return confirmed(first, run, self.control) if self.control else first


def builds_for(roots: Roots, lab: Lab) -> list[tuple[Build, str]]:
    """Each build that judges an answer, with the kind of variant that it makes."""
    # The explorer comes first, since its failures are the same every time and explain more.
    explorer = [(Build(roots), "explore")] if lab.has_scenarios else []
    return explorer + [(Build(roots, sanitizer), "test") for sanitizer in lab.sanitizers]


def _has_failed(result: CaseResult) -> bool:
    return result.verdict not in ("passed", "skipped")


def _run_tests(
    report: Report, programs: list[Tests], *, alone: bool
) -> list[tuple[Step, CaseResult]]:
    """Results in the order of the tests, up to the first failure, whichever of them ends first.

    One queue serves all the steps, so that a long search in one of them leaves no core idle.
    """
    lab = report.lab
    queue = [
        (step, tests, name)
        for step in lab.steps
        for tests in programs
        for name in (lab.tests_of if tests.build.sanitizer else lab.scenarios_of)(step)
    ]
    failed_places: list[int] = []

    def run(place: int) -> tuple[Step, CaseResult] | None:
        if place > min(failed_places, default=place):
            return None
        step, tests, name = queue[place]
        result = tests.result(name, report.file)
        if _has_failed(result):
            failed_places.append(place)
        return step, result

    with ThreadPoolExecutor(1 if lab.may_use_guest or alone else 2) as pool:
        results = list(pool.map(run, range(len(queue))))
    return list(filter(None, results[: min(failed_places, default=len(queue)) + 1]))


def run_steps(report: Report, programs: list[Tests], *, alone: bool = False) -> None:
    lacks_a_sanitizer = bool(report.skips)
    for tests in programs:
        if tests.place.is_guest:
            names = [name for step in report.lab.steps for name in report.lab.tests_of(step)]
            tests.known = run_together(tests.place, tests.program, names, report.file)
            report.in_guest = True
    all_results = _run_tests(report, programs, alone=alone)
    for index, step in enumerate(report.lab.steps):
        results = [result for its_step, result in all_results if its_step is step]
        if results and _has_failed(results[-1]):
            report.failure = results[-1]
            report.steps[index] = report.failure.verdict
            return
        report.schedules[step.number] = sum(result.explored.schedules for result in results)
        for result in results:
            if result.explored.cut_after is not None:
                report.cut_short[result.test] = result.explored.cut_after
        skips = [result.message for result in results if result.verdict == "skipped"]
        report.skips = list(dict.fromkeys(report.skips + skips))
        report.steps[index] = "skipped" if skips or lacks_a_sanitizer else "passed"


def _control(
    build: Build, lab: Lab, kind: str, place: Place, file: str, stack: ExitStack
) -> Control:
    """The reference's tests are built only if one of the answer's fails."""
    lock, built = threading.Lock(), list[Path]()

    def on_reference(name: str) -> CaseResult | None:
        with lock:
            if not built:
                is_handout = any(other.withheld for other in all_labs(build.roots))
                if is_handout or Path(file).resolve() == lab.reference:
                    return None
                built.append(stack.enter_context(build.reference(lab, kind)))
        result = run_case(build, place, built[0], name, lab.exercise)
        return None if result.verdict == "not-written" else result

    return on_reference


def check_once(
    roots: Roots, lab: Lab, source: bytes, file: str, *, confirms: bool = False, alone: bool = False
) -> Report:
    """By default it believes every failure, as an audit of the course's own files must."""
    report = Report(lab, file, ["not-reached"] * len(lab.steps))
    # Each build has a folder and a lock of its own, so the answer is compiled in all at once.
    with ExitStack() as variants, ThreadPoolExecutor(1 if alone else None) as compilers:
        compiling, programs = [], []
        for build, kind in builds_for(roots, lab):
            try:
                if unmet := lab.why_not(obstacles_for(build, [lab], build.folder)):
                    return replace(report, steps=["skipped"] * len(lab.steps), skips=unmet)
            except SanitizerUnavailableError as reason:
                report.skips.append(str(reason))
                continue
            place = place_for_tests(build, lab)
            making = build.variant(lab, kind, as_compiled(source, lab, build.sanitizer), file)
            control = _control(build, lab, kind, place, file, variants) if confirms else None
            compiling.append(
                (build, place, control, compilers.submit(variants.enter_context, making))
            )
        for build, place, control, compiled in compiling:
            try:
                variant = compiled.result()
            except SanitizerUnavailableError as reason:
                report.skips.append(str(reason))
            except CompileError as messages:
                return replace(report, failure=CaseResult("", "compile-error", str(messages)))
            else:
                programs.append(Tests(build, variant.executable, place, control))
                report.note(build, variant)
        if not programs:
            return replace(report, steps=["skipped"] * len(lab.steps))
        run_steps(report, programs, alone=alone)
    return report


def own_up_to_blind_spots(report: Report, source: bytes) -> None:
    """A failure proves nothing if the tests could not see all that the answer did."""
    failure = report.failure
    if not failure or not failure.test or failure.verdict == "not-written":
        return
    is_crash = failure.verdict == "crash" and failure.test not in report.lab.scenarios_of(None)
    if is_crash or failure.message.startswith(OUT_OF_TIME):
        return  # which an unseen call does not explain
    build, undefined = report.built or (None, set())
    in_tests = build.defined_by_tests(report.lab) if build else set()
    if not (names := unfollowed_calls(source, report.lab, failure.test, undefined, in_tests)):
        return
    cause = (
        f"The tests cannot follow {' or '.join(names)}, so they cannot tell whether this answer is "
        "right. Use the calls that the step's comment names. This is what the test saw:"
    )
    report.steps[report.steps.index(failure.verdict)] = "unsupported"
    report.failure = replace(failure, verdict="unsupported", message=f"{cause}\n{failure.message}")


def check_source(roots: Roots, lab: Lab, source: bytes, file: str) -> Report:
    """What the machine does to a check is never the answer's fault. That is a skip."""

    def check(alone: bool) -> Report:
        return check_once(roots, lab, source, file, confirms=True, alone=alone)

    def reference_failure() -> CaseResult | None:
        """Only the compiler's, since in a handout the starter stands in for the reference."""
        report = check_once(roots, lab, lab.reference.read_bytes(), file, alone=True)
        return report.failure if report.verdict == "compile-error" else None

    if reason := lack_of_room([roots.build]):
        return Report.unchecked(lab, file, "skipped", reason)
    try:
        report = Conditions(lab, [roots.build], reference_failure).settle(check)
    except MachineError as cause:
        return Report.unchecked(lab, file, "skipped", str(cause))
    own_up_to_blind_spots(report, source)
    return report
