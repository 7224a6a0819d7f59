"""./lab drive: measures, stores and plots as ./lab run does, and then gives a verdict."""

import argparse
import math
import shutil
from dataclasses import replace
from pathlib import Path

from course.catalog import Lab, all_benchmarks
from course.drive.figures import PROGRAM, published_classes, rows_of_rounds
from course.drive.verdict import verdict
from course.errors import CANNOT_RUN, DONE, CourseError, printable
from course.measuring.program import ProgressLine
from course.measuring.quiet import turn_to_measure
from course.measuring.run import RunRequest, measure, prepare
from course.reporting.plots import draw_plots
from course.reporting.results import store_results
from course.roots import Roots, shown

_GIB = 2**30
_DEFAULT_SIZE = 64 * _GIB  # past the write cache of many consumer drives
# The program's repeats last 1 s then: a third of the time, beside the long write and its reading.
_DEFAULT_MINUTES = 4
_MINUTES = (0.01, 600)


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
    add("--dir", type=Path, help="a folder on the drive")
    add("--size", metavar="BYTES", help="of the long write (default: 64G, or half the free space)")
    add("--minutes", metavar="N", type=_minutes, default=_DEFAULT_MINUTES, help="default: 4")
    add("--name", default="local", help="write data/NAME and plots/NAME")
    add("--peers", action="store_true", help="run fio on each job too, and give the ratios")
    add("--repeats", metavar="N", help="of each short measurement")


def program_of(roots: Roots) -> Lab:
    return next(lab for lab in all_benchmarks(roots) if lab.name == PROGRAM)


def default_size(free: int) -> int:
    half = min(_DEFAULT_SIZE, free // 2)
    return max(2**20, half - half % (_GIB if half >= _GIB else 2**20))


def drive(roots: Roots, folder: Path, given: argparse.Namespace) -> int:
    lab, classes = program_of(roots), published_classes(roots)
    options = {"seconds": repr(given.minutes / _DEFAULT_MINUTES)}
    options |= {"repeats": given.repeats} if given.repeats is not None else {}
    options |= {"size": given.size} if given.size is not None else {}
    request = RunRequest(given.name, folder, options, full=False, peers=given.peers, mine=False)
    prepare(roots, [lab], replace(request, peers=False))  # fio is no library to look for
    with turn_to_measure():
        options.setdefault("size", str(default_size(shutil.disk_usage(folder).free)))
        print(printable(f"Measuring the drive under {folder}."), flush=True)
        results = measure(roots, lab, request, ProgressLine(PROGRAM))
    if not results.rows:
        raise CourseError(results.about["skipped"][0]["reason"], CANNOT_RUN)
    results.rows.extend(rows_of_rounds(results.rows))
    store_results(roots.data(given.name), lab.name, results)
    # Before the plots, which a damaged file of another lab in that folder would stop.
    print(printable("\n".join(verdict(lab, results, classes))), flush=True)
    page = draw_plots(roots, given.name)
    print(f"\nResults: {shown(roots.data(given.name))}\nPlots:   {shown(page)}")
    return DONE
