"""./lab doctor: what this machine can run, why not, and the fix."""

import resource
import shutil
from pathlib import Path

from course.catalog import all_labs
from course.errors import BAD_USAGE, CANNOT_RUN, DONE, CourseError, printable
from course.roots import COMMAND, Roots, shown
from course.running.build import SANITIZERS, Build, SanitizerUnavailableError
from course.running.guests import in_guest, obstacles_for
from course.running.host_facts import describe_machine
from guest.launch import why_no_device

_MIB = 1 << 20


def _notes(roots: Roots, folder: Path, lack_of_room: str | None, *, in_ram: bool) -> list[str]:
    notes = []
    if in_ram:
        notes.append(f"{shown(folder)} is in RAM, so its figures describe no disk; use --dir")
    elif lack_of_room:
        notes.append(lack_of_room)
    locked = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    if 0 <= locked < 4 * _MIB:
        notes.append(
            f"the locked-memory limit is {locked // 1024} KiB, so deep rings and registered "
            "buffers may be skipped; raise it with ulimit -l or in /etc/security/limits.conf"
        )
    if not shutil.which("fio"):
        notes.append(f"fio is not installed; {COMMAND} run --peers offers to install it")
    for build in (Build(roots, sanitizer) for sanitizer in SANITIZERS):
        try:
            build.obstacles(folder)
        except SanitizerUnavailableError as reason:
            notes.append(str(reason))
        except CourseError:
            notes.append(
                f"the build with the {build.sanitizer} sanitizer fails; {COMMAND} check shows how"
            )
    return notes


def doctor(roots: Roots, folder: Path) -> int:
    if not folder.is_dir():
        raise CourseError(f"--dir: there is no folder {shown(folder)!r}", BAD_USAGE)
    build = Build(roots)
    obstacles = obstacles_for(build, all_labs(roots), folder)
    machine = describe_machine(build, folder)
    notes = _notes(roots, folder, obstacles.get("room"), in_ram=bool(machine["in_ram"]))
    for fact, value in machine.items():
        print(printable(f"{fact:16}{value}"))
    print()
    status = DONE
    for lab in all_labs(roots):
        if unmet := lab.why_not(obstacles):
            state, status = f"cannot run: {unmet[0]}", CANNOT_RUN
        elif unmet := [obstacles[want] for want in lab.wants if want in obstacles]:
            state = f"runs in part: {unmet[0]}"
        else:
            state = "ready, in a guest" if in_guest(build, lab) else "ready"
        print(printable(f"{lab.name:24}{state}"))
    has_verbs = any(lab.guests and not obstacles.keys() & lab.packages for lab in all_labs(roots))
    absence = why_no_device(build.rdma_probe) if has_verbs else None
    if absence:
        notes.append(absence)
    for note in notes:
        print(printable(f"\nNote: {note}."))
    if has_verbs and not absence:
        print(
            "\nThis machine has an RDMA device. If a test fails on it, docs/rdma-cards.md says "
            f"what to send back. To try it, run:\n    {COMMAND} test 3xx"
        )
    return status
