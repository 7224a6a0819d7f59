"""A sentence for each of the engine's findings."""

from course.exploring.record import Raw
from course.exploring.steps import Step

# {0} and {1} are the steps that it is about, and {where} is that of the last.
_ENDS = {"end of block": ("variable", "block"), "end of statement": ("temporary", "statement")}
_MESSAGES = {
    "assertion": "Broken invariant: {detail}, {where}.",
    "check": "Broken invariant: {detail}",
    "exit-status": "The program exits with status {detail}.",
    "race": "Data race: nothing orders {0} before {1}.",
    "freed-too-early": "Freed too early: nothing orders {0} before {1}.",
    "use-after-free": "Use after free: {1} comes after {0}.",
    "dead-local": "Dead local: {1} can come after {0}, which ends that variable's life.",
    "unset-atomic": "Unset atomic: {0} can come before anything is stored in it.",
    "double-free": "Double free: {1} comes after {0}.",
    "bad-free": "Bad free: {0}, which malloc() did not return.",
    "bad-access": "Bad access: {0}{way}.",
    "bad-unlock": "Bad unlock: {0}, which it does not hold.",
    "misuse": "Misuse: {detail}, {where}.",
    "leak": "Leak: no free follows {0}.",
    "crash": "Crash: {detail}, {near}.",
    "deadlock": "Deadlock: no thread can go on. {stuck}",
    "asleep": "Deadlock: every thread that is left is asleep in a lock or a wait.",
    "livelock": "Livelock: the threads keep changing things, and do not finish. {stuck}",
    "endless": "Endless loop: the code keeps running, and does not finish.",
    "blocking": "Blocking: thread {detail} cannot finish while the other threads are stopped.",
}
_REUSED = " That address was freed and then used again, so this may be a use after free."
_VOLATILE = (
    " A volatile is not atomic: make it _Atomic, or use --volatile to treat its accesses as"
    " READ_ONCE and WRITE_ONCE."
)


def title_of(finding: str) -> str:
    title, colon, _ = _MESSAGES[finding].partition(":")
    return title if colon else "Failure"


def add_earlier_free(record: Raw) -> None:
    """A race on an address that has come back is more likely a use of what was there before."""
    if record["finding"] == "race":
        later = [row["address"] for row in record["rows"] if row["number"] == record["culprits"][1]]
        record["culprits"] += [
            block["freed_in"]
            for block in record["blocks"]
            if later and block["freed_in"] >= 0 and 0 <= later[0] - block["address"] < block["size"]
        ]


def _at(step: Step, word: str = "at") -> str:
    return f" {word} {step.where}" if step.where else ""


def _described(step: Step | None) -> str:
    if step is None:
        return "the test's own look at the structure"
    place = f" of {step.place}" if step.place else ""
    return f"thread {step.thread}'s {step.operation}{place}{_at(step)}"


def _stuck(step: Step) -> str:
    is_loop = step.operation.startswith("goes")
    doing = "goes round the loop" if is_loop else f"is stuck in '{step.action}'"
    return f"Thread {step.thread} {doing}{_at(step)}."


def _way(address: int) -> str:
    if address < 4096:
        return ", through a null pointer"
    if address >> 48:
        return ", through a pointer that was never set, or is no pointer"
    return ", outside every allocated block"


def message_of(finding: str, detail: str, culprits: list[Step | None]) -> str:
    """A culprit is None if it has no row."""
    steps = [step for step in culprits if step]
    last = steps[-1] if steps else None
    if finding == "dead-local" and steps and steps[0].operation in _ENDS:
        what, scope = _ENDS[steps[0].operation]
        return (
            f"Dead local: {_described(last)} can come after the end of that {what}'s {scope}. "
            f"Thread {steps[0].thread} has left the {scope} when it gets{_at(steps[0], 'to')}."
        )
    said = _MESSAGES[finding].format(
        *map(_described, culprits),
        detail=detail,
        where=f"in thread {last.thread}{_at(last)}" if last else "in the test",
        near=f"in thread {last.thread}{_at(last, 'near')}" if last else "in the test",
        way=_way(last.row["address"]) if last else "",
        stuck=" ".join(map(_stuck, steps)) or "Each one waits, or goes round a loop.",
    )
    if finding == "race" and any(step.row.get("volatile") for step in steps):
        said += _VOLATILE
    return said + _REUSED * (finding == "race" and len(culprits) > 2)
