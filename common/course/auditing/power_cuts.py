"""The command line of a lab's power_cut.py: which build of the lab it tries, and how it ends."""

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from course.auditing.exercises import patched
from course.catalog import select_lab
from course.errors import CANNOT_RUN, DONE, FAILED, CourseError
from course.learning.check import read_answer
from course.learning.learner import find_answer
from course.roots import Roots
from course.running.build import Build, CompileError
from guest import GuestError, NoGuestError


class BrokenPromiseError(Exception):
    """The program has not done what it says."""


def _chosen_program(stack: ExitStack, folder: Path, given: argparse.Namespace) -> Path:
    if given.program:
        return Path(given.program).resolve()
    roots = Roots.from_environment()
    lab, build = select_lab(roots, folder.name), Build(roots)
    if missing := build.missing_package(lab):
        raise CourseError(missing, CANNOT_RUN)
    if given.mistake:
        source = patched(lab.reference, given.mistake)
    else:
        source = read_answer(find_answer(roots, lab, None) if given.mine else lab.reference)
    if source is None:
        raise CourseError(f"{given.mistake} is not a patch to {lab.exercise}")
    return stack.enter_context(build.variant(lab, "program", source, lab.exercise)).executable


def main_with(
    cut_and_check: Callable[[Path, argparse.Namespace], None],
    lab_folder: Path,
    description: str,
    *,
    cuts: int,
    about_cuts: str,
) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cuts", type=int, default=cuts, help=about_cuts)
    parser.add_argument("--seed", type=int, default=1)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--mine", action="store_true", help="use your answer")
    which.add_argument("--mistake", type=Path, metavar="PATCH", help="plant this mistake")
    which.add_argument("--program", type=Path, help="use this build of the lab's program")
    given = parser.parse_args()
    if given.cuts < 1:
        parser.error("--cuts takes a number from 1")
    try:
        with ExitStack() as stack:
            cut_and_check(_chosen_program(stack, lab_folder, given), given)
    except NoGuestError as error:
        print(f"skipped: {error}", file=sys.stderr)
        return CANNOT_RUN
    except (BrokenPromiseError, CompileError, CourseError, GuestError) as error:
        print(f"FAILED: {error}", file=sys.stderr)
        return error.status if isinstance(error, CourseError) else FAILED
    return DONE
