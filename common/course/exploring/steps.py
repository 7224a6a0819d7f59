"""The rows of a record that are worth showing, as steps in the program's own words."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile

from course.exploring.debug_info import DebugInfo, Frame
from course.exploring.names import THREAD_STATE, Names
from course.exploring.own_lines import OwnLines, stack_of_row
from course.exploring.record import ORDERS, Raw, bits_of

_NOWHERE = Frame("", "", 0)


@dataclass
class Step:
    """Steps are numbered from 1. The fields before `row` are those of `explore --json`."""

    thread: int
    file: str
    line: int
    function: str
    where: str  # with the lines that lead to that one, or on from it
    operation: str
    order: str
    place: str
    read: str | None
    written: str | None
    newer_stores: int  # that had been made, and come after the one that it reads or writes
    is_culprit: bool
    reads_from: int | None = None
    passes_over: list[int] = field(default_factory=list)  # the steps of those stores, oldest first
    row: Raw = field(default_factory=dict)
    block: str = ""  # on the heap, that it touches
    variables: dict[str, str] = field(default_factory=dict)  # its thread's own

    def as_json(self) -> Raw:
        return dict(takewhile(lambda item: item[0] != "row", vars(self).items()))

    @property
    def action(self) -> str:
        return " ".join(filter(None, (self.operation, self.order, self.place)))

    @property
    def is_stale(self) -> bool:
        return self.newer_stores > 0 and self.written is None

    @property
    def value(self) -> str:
        said = " -> ".join(value for value in (self.read, self.written) if value is not None)
        remarks = []
        if self.operation == "CAS" and self.written is None and self.read is not None:
            is_spurious = self.row["read"] == self.row.get("expected")
            remarks.append("fails" + " for no reason" * is_spurious)
        if self.newer_stores:
            stores = listed("step", self.passes_over) if self.passes_over else "an earlier store"
            remarks.append(
                f"{'STALE: it misses' if self.is_stale else 'takes effect before'} {stores}"
            )
        return said + f" ({'; '.join(remarks)})" * bool(remarks)


def listed(noun: str, numbers: list[int]) -> str:
    """Such as "steps 2, 3 and 5"."""
    *others, last = map(str, numbers)
    if len(others) > 3:
        return f"{noun} {others[0]} and {len(others)} more"
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"


def _worth_showing(record: Raw, names: Names, stacks: dict[int, list[Frame]]) -> list[Raw]:
    """In the order of the run. An operation that has not had its turn is shown only if to blame."""
    rows = sorted(record["rows"], key=lambda row: (row["time"] < 0, row["time"]))
    # A scenario's first thread only sets things up, and checks them afterwards.
    unseen = {0} if "names" in record and any(row["thread"] for row in rows) else set()
    users, writers, reads = defaultdict(set), defaultdict(set), set()
    for row in rows:
        users[row["address"]].add(row["thread"])
        if row["operation"] == "write" or "written" in row:
            writers[row["address"]].add(row["thread"])

    to_blame = {row["address"] for row in rows if row["number"] in record["culprits"]}

    def matters(row: Raw) -> bool:
        address = row["address"]
        # What the C++ library does inside, such as to start a thread, is seldom of interest.
        is_library_s = any(frame.is_standard for frame in stacks[row["number"]][:1])
        is_library_s = is_library_s or names.block(address) == THREAD_STATE
        if is_library_s and row["operation"] in ("read", "write") and address not in to_blame:
            return False
        if row["operation"] not in ("read", "write"):
            return not row["operation"].startswith("end")
        if row["operation"] == "read":  # one that finds the same again says nothing new
            if (seen := (row["thread"], address, row.get("read"))) in reads:
                return False
            reads.add(seen)
        if writers[address] - unseen:
            return len(users[address] - unseen) > 1
        return bool(writers[address]) and names.is_node(address)

    shown = [
        row
        for row in rows
        if row["number"] in record["culprits"]
        or (row["time"] >= 0 and row["thread"] not in unseen and matters(row))
    ]
    of_heap = ("malloc", "free")
    accesses = [r for r in shown if r["operation"] not in of_heap or r["address"] in to_blame]
    met = {names.block(address) for row in accesses for address in (row["address"], bits_of(row))}
    return [
        row
        for row in shown
        if row["operation"] not in of_heap
        or names.block(row["address"]) in met
        or not any(frame.is_standard for frame in stacks[row["number"]][:1])
    ]


def _link_stores(steps: list[Step]) -> None:
    """A load of no atomic store, like a plain read, has its value from the last write."""
    stores: dict[int, dict[int, int]] = defaultdict(dict)  # by location and rank
    last_write: dict[int, int] = {}
    last_plain: dict[int, int] = {}
    for number, step in enumerate(steps, 1):
        row, made = step.row, stores[step.row.get("location", 0)]
        if step.read is not None:
            fallback = (last_plain if step.order else last_write).get(row["address"])
            step.reads_from = made.get(row.get("read_rank", 0), fallback)
        if step.newer_stores:
            own = row.get("written_rank") or row.get("read_rank", 0)
            step.passes_over = [made[rank] for rank in sorted(made) if rank > own]
        if "written_rank" in row:
            made[row["written_rank"]] = number
        if step.written is not None and not step.newer_stores:
            last_write[row["address"]] = number
        if step.operation == "write":
            last_plain[row["address"]] = number


def steps_of(record: Raw, info: DebugInfo, names: Names) -> list[Step]:
    stacks = {row["number"]: stack_of_row(info, record, row) for row in record["rows"]}
    rows = _worth_showing(record, names, stacks)
    # In a scenario, a short function is the learner's answer, and its caller is the test's.
    lines = OwnLines([stacks[row["number"]] for row in rows], has_wrappers="names" not in record)
    steps = []
    for row in rows:
        read, written = (
            names.value(row, int(row[key], 16)) if key in row else None
            for key in ("read", "written")
        )
        place = names.place(row) if row["size"] or row["address"] else ""
        if row["operation"] in ("create", "join"):
            place, read, written = f"thread {read or written}", None, None
        elif row["operation"] == "return":
            place = ""
        where = lines.where(stacks[row["number"]])
        own, said = (where.own, str(where)) if where else (_NOWHERE, "")
        what = row["operation"], ORDERS[row["order"]], place, read, written, row["missed"]
        is_culprit = row["number"] in record["culprits"]
        step = Step(row["thread"], own.file, own.line, own.function, said, *what, is_culprit)
        step.row, step.block = row, names.block(row["address"])
        steps.append(step)
    _link_stores(steps)
    return steps
