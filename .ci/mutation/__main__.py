"""Changes each exercise in many small ways, and names the changes that its tests let pass."""

import argparse
import hashlib
import re
import sys
import time
import tomllib
from collections import Counter

from mutants import Mutant, mutants_of
from syntax import Tree
from trial import Trial, flags_for, machine_code

from course.catalog import Lab, Step, select_labs
from course.errors import CourseError
from course.learning.starter import functions_of
from course.roots import Roots

ROOTS = Roots.from_environment()
COLUMNS = ("same code", "caught", "harmless", "not tried", "FAILED")


def all_mutants(lab: Lab) -> list[tuple[Step, Mutant]]:
    tree = Tree(lab.reference, flags_for(ROOTS, lab))
    return [
        (step, mutant)
        for step in lab.steps
        for function in functions_of(tree.source, step.number)
        for mutant in mutants_of(tree, function)
    ]


def harmless_patterns(lab: Lab) -> dict[str, re.Pattern[str]]:
    file = lab.folder / "tests" / "mutants.toml"
    entries = tomllib.loads(file.read_text())["harmless"] if file.exists() else []
    if not all(entry.get("why") for entry in entries):
        raise CourseError(f"{file}: each entry needs a `why`")
    lines = [line for entry in entries for line in entry["mutants"]]
    return {line: re.compile(".*".join(map(re.escape, line.split("…")))) for line in lines}


class Memory:
    """The outcomes of the last run, for --resume. Tests that have been weakened since go unseen."""

    def __init__(self, lab: Lab, *, resume: bool) -> None:
        self._file = ROOTS.build / "mutants" / lab.name
        self._file.parent.mkdir(parents=True, exist_ok=True)
        if not (resume and self._file.exists()):
            self._file.write_text("")
        self._outcomes = dict(line.split("\t") for line in self._file.read_text().splitlines())

    def get(self, key: str) -> str | None:
        return self._outcomes.get(key)

    def keep(self, key: str, outcome: str) -> None:
        self._outcomes[key] = outcome
        with self._file.open("a") as stream:
            stream.write(f"{key}\t{outcome}\n")


def sorted_out(
    lab: Lab, given: argparse.Namespace, counts: Counter[str]
) -> list[tuple[Step, Mutant, bool]]:
    """The mutants to run, and whether each is said to be harmless. It counts the others."""
    mutants, patterns = all_mutants(lab), harmless_patterns(lab)
    for line, pattern in patterns.items():
        if not any(pattern.fullmatch(mutant.name) for _, mutant in mutants):
            fail(lab, f"no mutant is named {line}", counts)
    # By a hash, and not a shuffle: an edit to one function then leaves the others' order alone.
    mutants.sort(key=lambda m: hashlib.sha256(f"{given.seed} {m[1].name}".encode()).digest())

    flags, chosen = flags_for(ROOTS, lab), list[tuple[Step, Mutant, bool]]()
    codes, excuses_tried = {machine_code(lab.reference.read_bytes(), flags)}, set[str]()
    for step, mutant in mutants:
        excuse = next((line for line in patterns if patterns[line].fullmatch(mutant.name)), None)
        is_full = not excuse and len(chosen) - len(excuses_tried) == given.sample
        if is_full or given.only not in mutant.name:
            counts["not tried"] += 1
        elif (code := machine_code(mutant.source, flags)) in codes:
            counts["same code"] += 1
        elif code and excuse in excuses_tried:
            counts["harmless"] += 1
        elif code:
            codes.add(code)
            excuses_tried.update([excuse] if excuse else [])
            chosen.append((step, mutant, bool(excuse)))
    return chosen


def fail(lab: Lab, remark: str, counts: Counter[str]) -> None:
    counts["FAILED"] += 1
    print(f"{lab.number} {remark}", flush=True)


def run(lab: Lab, chosen: list[tuple[Step, Mutant, bool]], memory: Memory) -> None:
    """Leaves each one's outcome in `memory`."""
    trial = Trial(ROOTS, lab)
    # The first program in a new guest is slow to start, and on a busy machine can run out of time.
    if all(trial.catches(lab.reference.read_bytes(), "", lab.steps[0]) for _ in range(2)):
        raise CourseError(f"the reference of {lab.name} does not pass here")
    due = {
        mutant.name: (step, mutant, is_harmless)
        for step, mutant, is_harmless in chosen
        if memory.get(mutant.name) != ("passes" if is_harmless else "caught")
    }

    def in_batches(mutants: list[Mutant], size: int, step: Step | None) -> None:
        """`size` lets a guest finish them within its limit for one process."""
        for first in range(0, len(mutants), size):
            batch = mutants[first : first + size]
            for name, failed in trial.in_one_program(batch, step).items():
                memory.keep(name, "caught" if failed else "passes")
                del due[name]

    for step in lab.steps:
        suspects = [m for its, m, is_harmless in due.values() if its == step and not is_harmless]
        in_batches(suspects, 16, step)
    in_batches([mutant for _, mutant, _ in due.values()], 6, None)
    for step, mutant, _ in due.values():
        is_caught = trial.catches(mutant.source, mutant.function, step)
        memory.keep(mutant.name, "caught" if is_caught else "passes")


def mutate(lab: Lab, given: argparse.Namespace) -> Counter[str]:
    counts, started = Counter[str](), time.monotonic()
    chosen, memory = sorted_out(lab, given, counts), Memory(lab, resume=given.resume)
    run(lab, chosen, memory)
    for _, mutant, is_harmless in chosen:
        if is_harmless == (memory.get(mutant.name) == "passes"):
            counts["harmless" if is_harmless else "caught"] += 1
        else:
            fault = "is called harmless, and fails a test" if is_harmless else "passes"
            fail(lab, f"{fault}: {mutant.name}", counts)
    figures = ", ".join(f"{counts[column]} {column}" for column in COLUMNS)
    print(f"{lab.name}: {figures} ({time.monotonic() - started:.0f} s)", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(prog=".ci/mutate", description=__doc__)
    parser.add_argument("labs", nargs="*", metavar="LAB")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run none")
    parser.add_argument("--sample", type=int, metavar="N", help="try at most N in each lab")
    parser.add_argument("--seed", type=int, default=1, help="which N")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="try those whose name has this in it"
    )
    parser.add_argument("--resume", action="store_true", help="spare those that were caught")
    given = parser.parse_args()
    labs = select_labs(ROOTS, given.labs)
    if given.list:
        for lab in labs:
            print(*(f"{lab.number} {mutant.name}" for _, mutant in all_mutants(lab)), sep="\n")
        return 0
    counts = sum((mutate(lab, given) for lab in labs), Counter[str]())
    print("In all:", ", ".join(f"{counts[column]} {column}" for column in COLUMNS))
    return 1 if counts["FAILED"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CourseError as error:
        sys.exit(str(error))
