#!/usr/bin/env python3
"""Cuts the power of a replicated log's machines, and looks for the records that were acknowledged.

Each side is a guest with a disk of its own. Killing its QEMU loses all that was in its memory,
and all that it had written to its disk and not yet flushed.
"""

import argparse
import os
import random
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

LAB = Path(__file__).resolve().parents[1]
sys.dont_write_bytecode = True
sys.path.insert(0, str(LAB.parents[1] / "common"))

from course.auditing.power_cuts import BrokenPromiseError, main_with  # noqa: E402
from guest.disk import MOUNT_POINT, scratch_disk  # noqa: E402
from guest.machine import NETWORK, Guest  # noqa: E402
from guest.qemu import Wire  # noqa: E402
from guest.volatile_disk import behind_a_cache  # noqa: E402

SIDES = ("primary", "backup")
VICTIMS = (("primary",), ("backup",), SIDES)
LOG = f"{MOUNT_POINT}/log"
SECONDS = 180
# A side that keeps its power ends in an orderly way: the primary by itself, the backup when told.
SCRIPTS = {
    "primary": f'"$@"; status=$?; sync -f {LOG}; exit $status',
    "backup": f'"$@" & read -r _; kill $!; wait; sync -f {LOG}',
}


class Side:
    """One boot of one machine."""

    def __init__(self, name: str, guest: Guest, program: Path) -> None:
        self.name, self.guest, self.program = name, guest, str(program)
        self.said = bytearray()

    def _run(self, command: list[str], sink: Callable[[bytes], object], stdin: int | None) -> int:
        output = (sink, self.said.extend)
        return self.guest.run(
            command,
            folder=Path("/"),
            environment=os.environ,
            output=output,
            stdin=stdin,
            seconds=SECONDS,
        )

    def records(self) -> set[bytes]:
        listed = bytearray()
        script = f'[ ! -e {LOG} ] || exec "$0" list {LOG}'
        if self._run(["sh", "-c", script, self.program], listed.extend, None):
            raise BrokenPromiseError(f"the {self.name} did not recover: {self.said.decode()}")
        return set(bytes(listed).splitlines())

    def serve(self, sink: Callable[[bytes], object], stdin: int | None) -> int:
        node = [self.program, self.name, LOG, f"{NETWORK}.2"]
        return self._run(["sh", "-c", SCRIPTS[self.name], "sh", *node], sink, stdin)


def boot(stack: ExitStack, disks: list[int], program: Path) -> list[Side]:
    ends = [stack.enter_context(end) for end in socket.socketpair()]
    cached = [stack.enter_context(behind_a_cache(disk)) for disk in disks]
    return [
        Side(
            name,
            stack.enter_context(closing(Guest(None, Wire(end.fileno(), number), disk))),
            program,
        )
        for number, (name, end, disk) in enumerate(zip(SIDES, ends, cached, strict=True), 1)
    ]


def append_and_cut(
    pool: ThreadPoolExecutor, sides: list[Side], victims: tuple[str, ...], chance: random.Random
) -> list[bytes]:
    """Returns every acknowledgement that the primary gave."""
    primary, backup = sides
    printed, wanted, enough = bytearray(), chance.randrange(1, 400), threading.Event()

    def hear(data: bytes) -> None:
        printed.extend(data)
        if printed.count(b"\n") >= wanted:
            enough.set()

    told, tell = os.pipe()
    appending = pool.submit(primary.serve, hear, None)
    appending.add_done_callback(lambda _: enough.set())
    runs: list[Future[int]] = [appending, pool.submit(backup.serve, len, told)]
    enough.wait()
    if appending.done():
        raise BrokenPromiseError(
            f"the primary ended with {appending.result()}: {primary.said.decode()}"
        )
    time.sleep(chance.uniform(0, 0.02))  # to land anywhere in a commit, and not just after one
    for side in sides:
        if side.name in victims:
            side.guest.cut_power()
    os.close(tell)
    for side, run in zip(sides, runs, strict=True):
        if run.exception() and side.name not in victims:
            run.result()
    os.close(told)
    if victims == ("backup",) and (
        appending.result() != 1 or b"backup is lost" not in primary.said
    ):
        raise BrokenPromiseError(f"the loss of the backup was no error: {primary.said.decode()}")
    return bytes(printed).split(b"\n")[:-1]


def cut_and_check(program: Path, given: argparse.Namespace) -> None:
    folder, cuts = program.parent, given.cuts
    chance, acknowledged, torn = random.Random(given.seed), set[bytes](), 0
    with scratch_disk(folder) as first, scratch_disk(folder) as second:
        for cut in range(cuts + 1):
            # The guests go before the pool, whose threads are waiting for them.
            with ThreadPoolExecutor(2) as pool, ExitStack() as stack:
                sides = boot(stack, [first, second], program)
                # Before the two meet, or one would mend the other.
                for side, records in zip(sides, pool.map(Side.records, sides), strict=True):
                    torn += b"torn tail" in side.said
                    if lost := acknowledged - records:
                        raise BrokenPromiseError(
                            f"the {side.name} has lost {len(lost)} of {len(acknowledged)} "
                            "acknowledged records"
                        )
                if cut < cuts:
                    victims = VICTIMS[cut % len(VICTIMS)]
                    appended = append_and_cut(pool, sides, victims, chance)
                    acknowledged.update(appended)
                    who = " and the ".join(victims)
                    print(f"Cut {cut + 1}: the {who}, after {len(appended)} appends.", flush=True)
    print(f"All {len(acknowledged)} acknowledged records are on both sides.")
    print(f"Recovery cut off a torn tail {torn} times.")


if __name__ == "__main__":
    turns = "in turn: primary, backup, both"
    sys.exit(main_with(cut_and_check, LAB, __doc__, cuts=3, about_cuts=turns))
