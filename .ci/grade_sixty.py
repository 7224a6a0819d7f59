"""The benchmark of grading: sixty students on one storage lab should take under three minutes.

PYTHONPATH=common python3 -P .ci/grade_sixty.py [LAB]

Thirty answers are right, six are half done, three do not compile, and twenty-one have the lab's
planted mistakes in turn. No two are the same text. A third come as ZIPs.
"""

import csv
import ctypes
import itertools
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from course.auditing.exercises import patched
from course.catalog import Lab, select_lab
from course.learning.starter import make_starter
from course.roots import Roots

TARGET_SECONDS = 180
RIGHT = 30
_PR_SET_CHILD_SUBREAPER = 36


def answers_to(lab: Lab) -> list[bytes]:
    right = lab.reference.read_bytes()
    patches = itertools.cycle(sorted(lab.folder.glob("tests/mistakes/*.patch")))
    wrong = [patched(lab.reference, patch) or b"" for patch in itertools.islice(patches, 21)]
    half_done = make_starter(right.decode(), 1).encode()
    return [right] * RIGHT + [half_done] * 6 + [right + b"}"] * 3 + wrong


def hand_in(folder: Path, lab: Lab) -> None:
    for number, answer in enumerate(answers_to(lab)):
        student, path = f"student{number:02}", Path("work", lab.name, lab.exercise)
        text = answer + f"\n// {student}\n".encode()
        if number % 3:
            (folder / student / path).parent.mkdir(parents=True)
            (folder / student / path).write_bytes(text)
        else:
            with zipfile.ZipFile(folder / f"{student}.zip", "w") as archive:
                archive.writestr(str(path), text)


def main() -> int:
    roots = Roots.from_environment()
    lab = select_lab(roots, sys.argv[1] if sys.argv[1:] else "105")
    # A sandbox's first process outlives bubblewrap, and its CPU time would go to init.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        folder, table = Path(scratch, "submissions"), Path(scratch, "grades.csv")
        folder.mkdir()
        hand_in(folder, lab)
        load, started = os.getloadavg()[0], time.monotonic()
        command = ["grade", str(folder), lab.number, "--csv", str(table), "--jobs", "2"]
        subprocess.run([roots.source / "lab", *command], check=True)
        seconds = time.monotonic() - started
        with table.open(encoding="utf-8-sig", newline="") as stream:
            verdicts = Counter(row["verdict"] for row in csv.DictReader(stream))
    with suppress(ChildProcessError):
        while True:
            os.wait()
    cpu = os.times().children_user + os.times().children_system
    print(f"{lab.name}: {seconds:.0f} s, and {cpu:.0f} s of CPU. The load before was {load:.1f}.")
    return int(seconds >= TARGET_SECONDS or verdicts["passed"] != RIGHT)


if __name__ == "__main__":
    sys.exit(main())
