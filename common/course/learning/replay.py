"""./lab replay: runs one of the explorer's scenarios, in one schedule or in all."""

import csv
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from course.case_titles import as_filter
from course.catalog import Lab
from course.errors import BAD_USAGE, DONE, FAILED, CourseError, printable
from course.exploring.outcome import Step, link_reads
from course.exploring.stepper import check_page, write_page
from course.learning.check import read_answer
from course.roots import COMMAND, Roots, shown
from course.running.build import Build, CompileError
from course.running.cases import SCENARIO_CPU_SECONDS
from course.running.supervise import supervise

_SCHEDULE = re.compile(r"([1-4]d*)+|/[1-9]|0d*([0-4]d*)+")


@dataclass(frozen=True)
class Replay:
    lab: Lab
    scenario: str
    schedule: str | None
    options: list[str]  # that lead another command to the same code


def with_replay_command(output: str, lab: Lab, scenario: str, options: list[str]) -> str:
    """The explorer names its own program, which for an answer is gone by the time one reads it."""

    def command(line: re.Match[str]) -> str:
        return "Replay: " + shlex.join([COMMAND, "replay", lab.number, scenario, line[1], *options])

    return re.sub(r"^Replay: FASTPATH_SCHEDULE=(\S+) .*", command, output, flags=re.M)


def choose_scenario(lab: Lab, words: str, schedule: str | None) -> str:
    """`words` is a scenario's name, or a part that only one name has."""
    names = lab.scenarios_of(None)
    if not names:
        raise CourseError(f"{lab.name} has no scenarios for the explorer", BAD_USAGE)
    if schedule is not None and not _SCHEDULE.fullmatch(schedule):
        raise CourseError(
            f"{schedule[:40]!r} is no schedule: give thread numbers from 1 to 4, as in 1122d1",
            BAD_USAGE,
        )
    found = [words] if words in names else [n for n in names if words.lower() in n.lower()]
    if len(found) != 1:
        listed = "".join(f"\n  {name}" for name in found or names)
        raise CourseError(f"{words!r} does not name one scenario of these:{listed}", BAD_USAGE)
    return found[0]


def _read_steps(file: Path, code: Path) -> list[Step]:
    """As explorer/table.cpp writes them."""
    steps, rows = [], []
    with file.open(errors="replace") as lines:
        for fields in csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            thread, function, operation, order, place, read, written, *numbers, where = fields
            missed, is_culprit, address, source, store = map(int, numbers)
            path, _, line = where.rpartition(":")
            # The compiler was given a copy, under the name that the learner knows.
            path = str(code) if path.endswith(shown(code)) else path
            number = int(line) if line.isdigit() else 0
            what = operation, order, place, read or None, written or None
            steps.append(Step(int(thread), path, number, function, *what, missed, bool(is_culprit)))
            rows.append({"address": address, "source": source, "store": store})
    link_reads(steps, rows)
    return steps


def _write_page(page: Path, said: str, steps: list[Step]) -> str:
    if not steps:
        return "There is nothing to step through."
    message = said.partition("\n")[0]
    is_race = message.startswith(("Data race", "Freed too early"))
    write_page(page, "race" if is_race else None, message, steps)
    return f"Step through it: {page}"


def replay(roots: Roots, asked: Replay, code: Path, page: Path | None) -> int:
    source = read_answer(code)
    if page:
        check_page(page)
    try:
        with Build(roots).variant(asked.lab, "explore", source, shown(code)) as variant:
            command = [str(variant.executable), as_filter(asked.scenario), "--out", "report"]
            folder = variant.executable.parent
            (listed := folder / "steps").touch()
            environment = {"FASTPATH_STEPS": str(listed)}
            environment |= {"FASTPATH_SCHEDULE": asked.schedule} if asked.schedule else {}
            ending = supervise(command, folder, environment, SCENARIO_CPU_SECONDS)
            steps = _read_steps(listed, code)
    except CompileError as messages:
        raise CourseError(f"{shown(code)} does not compile:\n{messages}") from None
    said = with_replay_command(ending.output, asked.lab, asked.scenario, asked.options).rstrip()
    print(printable(said or f"The scenario crashed; {COMMAND} check says more."))
    if page:
        print(_write_page(page, said, steps))
    return FAILED if ending.status else DONE
