"""What a search has found, in the program's own words."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from course.errors import BAD_USAGE, CourseError
from course.exploring.debug_info import DebugInfo, Line, lines_at
from course.exploring.names import Names, Raw

_ORDERS = ("relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst", "")
_NOWHERE = Line("", "", 0)
# {0} and {1} are the steps that it is about.
_MESSAGES = {
    "assertion": "Broken invariant: {detail}, in thread {thread} at {where}.",
    "exit-status": "The program exits with status {detail}.",
    "race": "Data race: nothing orders {0} before {1}.",
    "freed-too-early": "Freed too early: nothing orders {0} before {1}.",
    "use-after-free": "Use after free: {1} comes after {0}.",
    "double-free": "Double free: {1} comes after {0}.",
    "bad-free": "Bad free: {0}, which malloc() did not return.",
    "bad-access": "Bad access: {0}.",
    "bad-unlock": "Bad unlock: {0}, which it does not hold.",
    "misuse": "Misuse: {detail}, in thread {thread} at {where}.",
    "leak": "Leak: nothing points any more to the block from {0}.",
    "crash": "Crash: {detail}, in thread {thread} near {where}.",
    "deadlock": "Deadlock: no thread can go on. {stuck}",
    "livelock": "Livelock: this can go on for ever. {stuck}",
}


@dataclass
class Step:
    thread: int
    file: str
    line: int
    function: str
    operation: str
    order: str
    place: str
    read: str | None
    written: str | None
    newer_stores: int  # that had been made, and come after the one that it reads or writes
    is_culprit: bool
    reads_from: int | None = None  # a step's number, from 1

    @property
    def where(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.line else ""

    @property
    def action(self) -> str:
        return " ".join(filter(None, (self.operation, self.order, self.place)))

    @property
    def value(self) -> str:
        said = " -> ".join(value for value in (self.read, self.written) if value is not None)
        stores = f"{self.newer_stores} store{'s' * (self.newer_stores > 1)}"
        remarks = ["fails"] if self.operation == "CAS" and self.written is None else []
        if self.newer_stores and self.written is None:
            remarks.append(f"STALE: it misses {stores}")
        elif self.newer_stores:
            remarks.append(f"takes effect before {stores} above")
        return said + f" ({'; '.join(remarks)})" * bool(remarks)


@dataclass
class Outcome:
    finding: str | None
    executions: int
    runs: int
    seconds: float
    limits: list[str]  # what has kept the search from being complete
    outputs: list[bytes]
    schedule: str
    message: str = ""
    steps: list[Step] = field(default_factory=list)


def _text(hexadecimal: str) -> str:
    return bytes.fromhex(hexadecimal).decode(errors="replace")


def _worth_showing(rows: list[Raw], culprits: list[int]) -> list[int]:
    """In the order of the run. Plain accesses only if another thread shares what is written."""
    users, written = defaultdict(set), set()
    for row in rows:
        users[row["address"]].add(row["thread"])
        if row["operation"] == "write" or "written" in row:
            written.add(row["address"])

    def matters(row: Raw) -> bool:
        is_shared = len(users[row["address"]]) > 1 and row["address"] in written
        return row["time"] >= 0 and (is_shared or row["operation"] not in ("read", "write"))

    shown = [number for number, row in enumerate(rows) if number in culprits or matters(row)]
    return sorted(shown, key=lambda number: (rows[number]["time"] < 0, rows[number]["time"]))


def _step(row: Raw, line: Line, names: Names, *, is_culprit: bool) -> Step:
    read, written = (names.value(row, key) if key in row else None for key in ("read", "written"))
    place = names.place(row) if row["size"] or (row["address"] and row["operation"]) else ""
    if row["operation"] in ("create", "join"):
        place, read, written = f"thread {read or written}", None, None
    return Step(
        row["thread"],
        line.file,
        line.number,
        line.function,
        row["operation"],
        _ORDERS[row["order"]],
        place,
        read,
        written,
        row["missed"],
        is_culprit,
    )


def link_reads(steps: list[Step], rows: list[Raw]) -> None:
    """A load of no atomic store, like a plain read, has its value from the last write."""
    by_event: dict[int, int] = {}
    last_write: dict[int, int] = {}
    last_plain: dict[int, int] = {}
    for number, (step, row) in enumerate(zip(steps, rows, strict=True), 1):
        if step.read is not None:
            fallback = (last_plain if step.order else last_write).get(row["address"])
            step.reads_from = by_event.get(row["source"], fallback)
        if row["store"] >= 0:
            by_event[row["store"]] = number
        if step.written is not None and not step.newer_stores:
            last_write[row["address"]] = number
        if step.operation == "write":
            last_plain[row["address"]] = number


def _message(finding: str, detail: str, culprits: list[Step]) -> str:
    described = [f"thread {s.thread}'s {s.operation} of {s.place} at {s.where}" for s in culprits]
    stuck = " ".join(
        f"Thread {s.thread} "
        + ("goes round the loop" if s.operation.startswith("goes") else f"is stuck in '{s.action}'")
        + f" at {s.where}."
        for s in culprits
    )
    last = culprits[-1]
    return _MESSAGES[finding].format(
        *described, detail=detail, thread=last.thread, where=last.where, stuck=stuck
    )


def read_outcome(raw: Raw, program: Path, rounds: int) -> Outcome:
    rows, culprits = raw["rows"], [row for row in raw["culprits"] if row >= 0]
    codes = {raw["code"], raw["cut_loop"], raw["cut_length"], *(row["code"] for row in rows)} - {0}
    lines = lines_at(program, {code - raw["base"] for code in codes}) if codes else {}

    def line_of(code: int) -> Line:
        return lines.get(code - raw["base"], _NOWHERE)

    def at(code: int) -> str:
        line = line_of(code)
        return f"{os.path.relpath(line.file)}:{line.number}" if line.number else "the program"

    if raw["refused"]:
        raise CourseError(
            f"{at(raw['code'])}: " * bool(raw["code"]) + _text(raw["detail"]), BAD_USAGE
        )
    limits = {
        "it was stopped, by --seconds or Ctrl-C": raw["limit"] == "seconds",
        f"it stopped at {raw['most_outputs']:,} distinct outputs": raw["limit"] == "outputs",
        f"the loop at {at(raw['cut_loop'])} was cut short after {rounds} equal rounds "
        "(--rounds)": raw["cut_loop"],
        f"an execution was cut off after {raw['most_events']:,} atomic operations, "
        f"at {at(raw['cut_length'])}": raw["cut_length"],
    }
    outcome = Outcome(
        raw["finding"] or None,
        raw["executions"],
        raw["runs"],
        raw["seconds"],
        [limit for limit, was_met in limits.items() if was_met],
        [bytes.fromhex(output) for output in raw["outputs"][1:]],
        _text(raw["schedule"]),
    )
    if rows:
        names = Names(DebugInfo(program), raw)
        steps = {
            n: _step(rows[n], line_of(rows[n]["code"]), names, is_culprit=n in culprits)
            for n in _worth_showing(rows, culprits if outcome.finding else [])
        }
        outcome.steps = list(steps.values())
        link_reads(outcome.steps, [rows[number] for number in steps])
        if outcome.finding:
            about = [steps[number] for number in culprits]
            outcome.message = _message(outcome.finding, _text(raw["detail"]), about)
    return outcome
