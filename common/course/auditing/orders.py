"""./lab test --orders: weakens each memory order and removes each fence, one at a time.

The explorer must catch each change, or the comment above the statement must say why it cannot.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from course.catalog import Lab
from course.errors import BAD_USAGE, DONE, FAILED, CourseError
from course.exploring.findings import title_of
from course.exploring.orders_in_source import code_of, one_step_weaker
from course.exploring.scenarios import ASK_FOR_RECORDS, last_finding
from course.roots import Roots
from course.running.build import Build, CompileError
from course.running.cases import SCENARIO_CPU_SECONDS
from course.running.supervise import Ending, supervise

EXCUSE = "model checker cannot see"
_FENCE = re.compile(r"atomic_(thread|signal)_fence\(\w+\)")


@dataclass(frozen=True)
class Mutant:
    line: int
    change: str
    source: str
    comment: str  # the one above its statement
    statement: int  # the line on which that begins


def _statement_and_comment(lines: list[str], index: int) -> tuple[int, str]:
    while not re.search(r"^\s*//|[;{}]\s*(//.*)?$|^$", lines[index - 1]):
        index -= 1
    first = index
    while lines[first - 1].lstrip().startswith("//"):
        first -= 1
    return index + 1, " ".join(" ".join(lines[first:index]).replace("//", "").split())


def mutants_of(source: str) -> Iterator[Mutant]:
    lines = source.split("\n")
    for index, (line, code) in enumerate(zip(lines, code_of(source).split("\n"), strict=True)):
        changes = [(fence, "(void)0", "no fence") for fence in _FENCE.finditer(code)]
        if "signal_fence" not in code:
            changes += [
                (order, f"memory_order_{weaker}", f"{order[1]} to {weaker}")
                for order in re.finditer(r"memory_order_(\w+)", code)
                for weaker in one_step_weaker(order[1])
            ]
        for found, replacement, change in changes:
            changed = line[: found.start()] + replacement + line[found.end() :]
            statement, comment = _statement_and_comment(lines, index)
            text = "\n".join([*lines[:index], changed, *lines[index + 1 :]])
            yield Mutant(index + 1, change, text, comment, statement)


def finding_in(ending: Ending, report: str) -> str | None:
    """The kind of failure that the scenarios met. One that did not run has caught nothing."""
    if not ending.status and not ending.hang:
        return None
    has_judged = "FAILED:" in report and not re.search("verdict: unsupported|fatal error", report)
    if ending.hang or ending.status != FAILED or not has_judged:
        how = ending.hang or f"status {ending.status}"
        raise CourseError(f"the scenarios came to no result ({how}):\n{ending.output}{report}")
    finding = last_finding(ending.output)
    return title_of(finding).lower() if finding else "a failed check"


def _finding(roots: Roots, lab: Lab, file: str, source: str) -> str | None:
    try:
        with Build(roots).variant(lab, "explore", source.encode(), file, file) as variant:
            report = variant.executable.with_name("report")
            report.touch()
            command = [str(variant.executable), "--abort", "--out", str(report)]
            ending = supervise(command, report.parent, ASK_FOR_RECORDS, 4 * SCENARIO_CPU_SECONDS)
            return finding_in(ending, report.read_text(errors="replace"))
    except CompileError as messages:
        raise CourseError(f"a weakened {file} does not compile:\n{messages}") from None


def _try_file(roots: Roots, lab: Lab, file: str) -> Iterator[tuple[str, str]]:
    """Yields "caught", "explained" or "FAILED", and a line about it."""
    excuses, used_excuses = set(), set()
    for mutant in mutants_of((lab.folder / file).read_text(encoding="utf-8")):
        place = f"{file}:{mutant.line} {mutant.change}"
        if EXCUSE in mutant.comment:
            excuses.add(mutant.statement)
        if finding := _finding(roots, lab, file, mutant.source):
            yield "caught", f"{place}: {finding}"
        elif EXCUSE in mutant.comment:
            used_excuses.add(mutant.statement)
            yield "explained", place
        else:
            yield "FAILED", f"{place}: no scenario fails, and no comment says why not"
    for line in sorted(excuses - used_excuses):
        yield "FAILED", f"{file}:{line}: its comment says that the {EXCUSE} what it does see"


def audit_orders(roots: Roots, labs: list[Lab]) -> int:
    labs = [lab for lab in labs if lab.has_scenarios]
    if not labs:
        raise CourseError("--orders is for the labs that have scenarios, such as 2xx", BAD_USAGE)
    counts: Counter[str] = Counter()
    for lab in labs:
        print(lab.name, flush=True)
        if _finding(roots, lab, lab.exercise, lab.reference.read_text(encoding="utf-8")):
            raise CourseError(f"the scenarios of {lab.name} fail with nothing weakened")
        for file in (lab.exercise, *lab.parts):
            for outcome, line in _try_file(roots, lab, file):
                counts[outcome] += 1
                print(f"  {outcome:11}{line}", flush=True)
    print(
        f"\n{counts['caught']} caught, {counts['explained']} explained, {counts['FAILED']} failed"
    )
    return FAILED if counts["FAILED"] else DONE
