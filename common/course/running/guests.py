"""Where a lab that needs a special device runs: on this machine's, or else in a guest."""

import argparse
import atexit
import math
import os
import signal
import sys
from functools import cache
from pathlib import Path

from course.catalog import Lab
from course.errors import BAD_USAGE, FAILED, CourseError
from course.roots import shown
from course.running.build import Build
from course.running.supervise import OUTPUT_LIMIT, Ending, from_shell
from guest import NoGuestError
from guest.clock import awake_seconds
from guest.launch import run_alone, run_as_pair, wants_guest, why_no_device
from guest.machine import Guest, prerequisites

# A test's own waits end after 5 s, so only code that waits with no deadline gets this far.
CASE_SECONDS = 10
_PROCESS_SECONDS = 120
# A fixed piece of work, and more than it takes in an emulated guest on an idle machine.
_YARDSTICK = ["sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done"]
_YARDSTICK_SECONDS = 0.4
_TOO_SLOW = 5  # times that


def _probe_for(build: Build, lab: Lab) -> Path | None:
    """The program that says whether this machine can do without a guest."""
    return build.sampling_probe if lab.samples else build.rdma_probe if lab.guests else None


def in_guest(build: Build, lab: Lab) -> bool:
    return lab.uses_drives or bool((probe := _probe_for(build, lab)) and wants_guest(probe))


def _why_nowhere(build: Build, lab: Lab) -> str | None:
    probe = _probe_for(build, lab)
    if not in_guest(build, lab):
        return why_no_device(probe) if probe else None
    try:
        prerequisites(drives=lab.uses_drives)
    except NoGuestError as error:
        if probe and lab.samples and (refusal := why_no_device(probe)):  # which a setting can lift
            return f"{refusal.partition('. Or ')[0]}. The guest would have it, but {error}"
        return str(error)
    return None


def obstacle(build: Build, lab: Lab) -> str | None:
    """Why the lab's program cannot even be started here."""
    return build.missing_package(lab) or _why_nowhere(build, lab)


def obstacles_for(build: Build, labs: list[Lab], folder: Path) -> dict[str, str]:
    """For each need, why it is not met. A guest may cost a download, so only if one is needed."""
    obstacles = build.missing_packages(labs) | build.obstacles(folder)
    needing = {
        "rdma": [lab for lab in labs if lab.guests and not obstacles.keys() & lab.packages],
        "guest-drives": [lab for lab in labs if lab.uses_drives],
        "perf-events": [lab for lab in labs if lab.samples],
    }
    for need, those in needing.items():
        if those and (reason := _why_nowhere(build, those[0])):
            obstacles[need] = reason
    return obstacles


def launcher(build: Build, lab: Lab, folder: Path) -> list[str]:
    """What goes in front of the lab's program. A guest's disk is made in `folder`."""
    if not in_guest(build, lab):
        return []
    options = ["--pair"] * (lab.guests == 2) + [f"--disk={folder}"] * lab.uses_storage
    options += ["--nvme"] * lab.uses_drives
    return [sys.executable, "-P", "-m", "guest", *options, "--"]


@cache
def _guest_sharing(folder: Path, *, drives: bool) -> Guest:
    guest = Guest(folder, drives=drives, fixed_addresses=True)
    atexit.register(guest.close)
    return guest


def guest_for_tests(build: Build, lab: Lab) -> Guest | None:
    """It boots while the tests are compiled, and serves every later check of this process."""
    is_explorer = not build.sanitizer  # whose scenarios use no device
    if is_explorer or not in_guest(build, lab):
        return None
    guest = _guest_sharing(build.variants, drives=lab.uses_drives)
    guest.restart_if_broken()
    return guest


def _slowness(guest: Guest) -> int:
    started, nowhere = awake_seconds(), bytearray().extend
    guest.run(
        _YARDSTICK,
        folder=Path("/"),
        environment={},
        output=(nowhere, nowhere),
        seconds=_PROCESS_SECONDS,
    )
    return math.ceil((awake_seconds() - started) / _YARDSTICK_SECONDS)


def supervise_in(
    guest: Guest, command: list[str], folder: Path, environment: dict[str, str]
) -> Ending:
    """As supervise(), but it cannot look inside, and so knows a hang only by the clock.

    A guest that turns out to be slow is given more time from then on, and its hang does not count.
    """
    output = bytearray()

    def keep(data: bytes) -> None:
        output.extend(data[: max(0, OUTPUT_LIMIT - len(output))])

    # A case that hangs prints its stack and ends itself: see common/testing/main.cpp.
    limit = ["timeout", "--foreground", "-s", "KILL", str(_PROCESS_SECONDS * guest.patience)]
    status = guest.run(
        limit + command,
        folder=folder,
        environment=environment | {"FASTPATH_CASE_SECONDS": str(CASE_SECONDS * guest.patience)},
        output=(keep, keep),
        seconds=2 * _PROCESS_SECONDS * guest.patience,
    )
    hang = "timeout" if status in (124, 128 + signal.SIGKILL) else None
    has_stalled = guest.has_stalled
    slowness = _slowness(guest) if hang or status == FAILED else 1
    if hang and slowness > 2 * guest.patience:
        has_stalled, guest.patience = True, slowness
    said = output.decode(errors="replace")
    return Ending(from_shell(status), said, hang, has_stalled, slowness > _TOO_SLOW)


def vm(given: argparse.Namespace) -> int:
    """./lab vm"""
    if given.share and not given.share.is_dir():
        raise CourseError(f"--share: there is no folder {shown(given.share)!r}", BAD_USAGE)
    if given.capture and not given.pair:
        raise CourseError("--capture needs --pair: a lone guest's packets cross no wire", BAD_USAGE)
    if given.capture and os.path.lexists(given.capture):
        raise CourseError(f"--capture: {shown(given.capture)} exists already", BAD_USAGE)
    if given.pair and (given.nvme or given.large):
        option = "--nvme" if given.nvme else "--large"
        raise CourseError(f"{option} is for a lone guest, and does not go with --pair", BAD_USAGE)
    if given.pair:
        return run_as_pair(given.words, given.share, given.capture)
    stdin = sys.stdin.fileno() if sys.stdin else None
    return run_alone(given.words, given.share, stdin, drives=given.nvme, large=given.large)
