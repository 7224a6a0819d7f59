#!/usr/bin/env python3
"""Cuts the power under both engines, and looks for the blocks that they had called durable.

A guest writes to ext4 on a disk that logs what has been flushed. Each cut rebuilds the disk as it
was at one point of that log, recovers the filesystem and reads the file. Then the disk is made to
fail, and each engine must report that.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

LAB = Path(__file__).resolve().parents[1]
sys.dont_write_bytecode = True
sys.path[:0] = [str(LAB / "tests"), str(LAB.parents[1] / "common")]

from write_log import Entry, entries_in  # noqa: E402

from course.auditing.power_cuts import BrokenPromiseError, main_with  # noqa: E402
from guest import NoDrivesError, NoGuestError  # noqa: E402
from guest.machine import Guest  # noqa: E402
from guest.qemu import find_program  # noqa: E402

ENGINES = ("linked", "group")
BLOCK, BLOCKS, DISK_SIZE = 4096, 256, 16 << 20
CUTS_IN_A_LOG = 250  # it has more entries than that, since each block is marked


def in_guest(guest: Guest, *words: object) -> str:
    said = bytearray()
    status = guest.run(
        ["sh", str(LAB / "tests/on_bad_disks.sh"), *map(str, words)],
        folder=Path("/"),
        environment=os.environ,
        output=(said.extend, said.extend),
        seconds=300,
    )
    if status:
        raise BrokenPromiseError(f"the writer ended with {status}: {said.decode().strip()}")
    return said.decode().strip()


def file_after_recovery(disk: bytearray, image: Path) -> bytes:
    """As after a boot: the journal is replayed, and nothing else is repaired."""
    image.write_bytes(disk)
    e2fsck, debugfs = (find_program(name, "e2fsprogs") for name in ("e2fsck", "debugfs"))
    replayed = subprocess.run(
        [e2fsck, "-y", "-E", "journal_only", image], capture_output=True, text=True, check=False
    )
    if replayed.returncode > 1:
        raise BrokenPromiseError(f"ext4 did not recover: {replayed.stdout}{replayed.stderr}")
    return subprocess.check_output([debugfs, "-R", "cat records", image], stderr=subprocess.DEVNULL)


def losses_in(log: list[Entry], cuts: int, chance: random.Random, image: Path) -> list[int]:
    """For each cut, how many acknowledged blocks are missing or wrong."""
    marks = [entry.mark for entry in log]
    if sorted(int(mark) for mark in marks if mark and mark.isdigit()) != list(range(BLOCKS)):
        raise BrokenPromiseError("the engine did not acknowledge each block once")
    points = set(chance.sample(range(marks.index("start"), marks.index("end")), cuts))
    disk, acknowledged, losses = bytearray(DISK_SIZE), list[int](), []
    for place, entry in enumerate(log):
        disk[entry.offset : entry.offset + len(entry.data)] = entry.data
        if entry.mark and entry.mark.isdigit():
            acknowledged.append(int(entry.mark))
        if place in points:
            file = file_after_recovery(disk, image)
            losses.append(
                sum(
                    file[n * BLOCK : (n + 1) * BLOCK]
                    != (n + 1).to_bytes(8, "little") * (BLOCK // 8)
                    for n in acknowledged
                )
            )
    return losses


def cut_and_check(program: Path, given: argparse.Namespace) -> None:
    try:
        find_program("dmsetup", "dmsetup")
        find_program("mkfs.ext4", "e2fsprogs")
    except NoGuestError as error:
        raise NoDrivesError(error.cause) from None
    chance, faults = random.Random(given.seed), []
    with (
        tempfile.TemporaryDirectory(dir=program.parent) as folder,
        closing(Guest(Path(folder), drives=True)) as guest,
    ):
        log, image = Path(folder, "log"), Path(folder, "disk")
        for turn, engine in enumerate(ENGINES):
            cuts, losses = len(range(turn, given.cuts, len(ENGINES))), list[int]()
            while left := min(cuts - len(losses), CUTS_IN_A_LOG):
                in_guest(guest, "logged", program, engine, BLOCKS, log)
                with log.open("rb") as stream:
                    losses += losses_in(list(entries_in(stream)), left, chance, image)
            bad = sum(map(bool, losses))
            print(f"{engine}: {bad} of {cuts} cuts lost an acknowledged block.", flush=True)
            if bad:
                faults.append(f"{engine} has lost up to {max(losses)} acknowledged blocks in a cut")
        for engine in ENGINES:
            said = in_guest(guest, "failing", program, engine, BLOCKS)
            print(f"{engine}, on a failing disk: {said}", flush=True)
            if said != "0 acknowledged: Input/output error":
                faults.append(f"{engine} has not reported the failed sync for every write")
    if faults:
        raise BrokenPromiseError("; ".join(faults))


if __name__ == "__main__":
    sys.exit(main_with(cut_and_check, LAB, __doc__, cuts=40, about_cuts="half for each engine"))
