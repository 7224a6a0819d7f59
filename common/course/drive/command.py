"""./lab drive: measures, stores and plots as ./lab run does, and then gives a report."""

import argparse
import math
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from course.catalog import Lab, all_benchmarks
from course.drive.classes import published_classes
from course.drive.figures import PROGRAM, rows_of_rounds
from course.drive.long_write import MOST_MINUTES
from course.drive.report import against_fio, report
from course.drive.room import GIB, Room, amount, past_any_cache, room_under
from course.errors import BAD_USAGE, CANNOT_RUN, DONE, FAILED, CourseError, printable
from course.measuring.program import ProgressLine
from course.measuring.quiet import turn_to_measure
from course.measuring.run import RunRequest, described, options_for, prepare, run_one
from course.reporting.plots import draw_plots
from course.reporting.results import store_results
from course.reporting.steadiness import PAST_CACHE
from course.roots import Roots, shown
from course.running.build import Build
from course.running.host_facts import capacity_under

_MOST_UNASKED = 4 * GIB
# The program's repeats last 1 s then: a third of the time, beside the long write and its reading.
_DEFAULT_MINUTES = 4
_MINUTES = (0.01, MOST_MINUTES)


def _minutes(text: str) -> float:
    try:
        minutes = float(text)
    except ValueError:
        minutes = math.nan
    if not _MINUTES[0] <= minutes <= _MINUTES[1]:
        raise argparse.ArgumentTypeError(
            f"takes a number from {_MINUTES[0]} to {_MINUTES[1]}, such as 2.5, not {text!r}"
        )
    return minutes


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dir", type=Path, required=True, help="a folder on the drive")
    add("--size", metavar="BYTES", help="of the long write (default: 64G, or half the free space)")
    add("--minutes", metavar="N", type=_minutes, default=_DEFAULT_MINUTES, help="default: 4")
    add("--name", default="local", help="write data/NAME and plots/NAME")
    add("--peers", action="store_true", help="run fio on each job too, and give the ratios")
    add("--repeats", metavar="N", help="of each short measurement")


def program_of(roots: Roots) -> Lab:
    return next(lab for lab in all_benchmarks(roots) if lab.name == PROGRAM)


def _plan(program: Path, request: RunRequest) -> tuple[int, int]:
    """The size of the scratch file, and the most that will be written."""
    words = [*options_for(program, request), *["--peers"] * request.peers]
    done = subprocess.run(
        [program, "--plan", *words], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode != DONE:
        said = done.stderr.strip().removeprefix(f"{program.name}: ")
        raise CourseError(said, BAD_USAGE if done.returncode == BAD_USAGE else FAILED)
    size, most = map(int, done.stdout.split())
    return size, most


def ask_to_write(size: int, most: int, room: Room, *, yes: bool) -> None:
    if size > room.most:
        raise CourseError(f"a scratch file of {amount(size)} does not fit: {room.why}", BAD_USAGE)
    print(
        printable(f"This writes at most {amount(most)} to the drive under {room.folder},"),
        f"all in one nameless scratch file of {amount(size)}. Ctrl-C stops it.",
    )
    if room.is_in_image:
        print(f"This disk is a file on the host's. It may grow by {amount(size)}, and stay so.")
    sys.stdout.flush()
    if yes or most <= _MOST_UNASKED:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise CourseError("there is no terminal to ask at: add --yes, or a lower --size", BAD_USAGE)
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CourseError("nothing was written")


def drive(roots: Roots, given: argparse.Namespace) -> int:
    lab, classes, build = program_of(roots), published_classes(roots), Build(roots)
    folder = given.dir.absolute()
    options = {"seconds": repr(given.minutes / _DEFAULT_MINUTES)}
    options |= {"repeats": given.repeats} if given.repeats is not None else {}
    options |= {"size": given.size} if given.size is not None else {}
    request = RunRequest(given.name, folder, options, full=False, peers=given.peers, mine=False)
    prepare(roots, [lab], replace(request, peers=False))  # fio is no library to look for
    if reason := build.missing_package(lab):
        raise CourseError(reason, CANNOT_RUN)
    room = room_under(folder)
    options.setdefault("size", str(room.default_size))
    ask_to_write(*_plan(build.program(lab), request), room, yes=vars(given).get("yes", False))
    with turn_to_measure():
        measured = run_one(roots, lab, request, ProgressLine(PROGRAM))
    results = described(roots, lab, request, measured)
    if not results.rows:
        raise CourseError(results.about["skipped"][0]["reason"], CANNOT_RUN)
    results.rows.extend(rows_of_rounds(results.rows))
    capacity = None if results.about["machine"]["virtual"] else capacity_under(build, folder)
    used = shutil.disk_usage(folder).used
    results.about["parameters"][PAST_CACHE] = past_any_cache(capacity, used)
    store_results(roots.data(given.name), lab.name, results)
    # Before the plots, which a damaged file of another lab in that folder would stop.
    lines = [*report(results, classes, room), *against_fio(measured.samples)]
    print(printable("\n".join(lines)), flush=True)
    page = draw_plots(roots, given.name)
    print(f"Results: {shown(roots.data(given.name))}\nPlots:   {shown(page)}")
    return DONE
