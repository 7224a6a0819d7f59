"""./lab peers: each lab in turns with its rivals, at the points that its lab.toml names."""

import argparse
import re
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from course.catalog import Lab, Target, select_labs
from course.errors import BAD_USAGE, CANNOT_RUN, DONE, FAILED, CourseError
from course.measuring.program import Measurement, ProgressLine
from course.measuring.quiet import OtherLoad, turn_to_measure
from course.measuring.run import RunRequest, described, prepare, run_one
from course.reporting.cautions import busy_machine
from course.reporting.pairs import FEWEST_PAIRS, HEADER, key_of, pairs_folder, sittings_in, table_of
from course.reporting.results import read_text, store_results
from course.roots import COMMAND, Roots, replace_files, shown
from course.running import packages

_LEGEND = """
A ratio is the lab's figure over its strongest rival's: the median of the pairs, and a 95% interval.
"Level" means that the interval includes 1. Between ** is a median that misses its target.
The next hour may differ. --add takes another sitting, and several give the range of the medians."""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", default="local", help="keep the pairs in data/NAME/pairs")
    parser.add_argument("--repeats", type=int, default=10, help="pairs at each point (default: 10)")
    parser.add_argument("--seconds", default="1", help="length of each half of a pair (default: 1)")
    parser.add_argument("--size", help="size of the scratch file, such as 1G")
    parser.add_argument("--add", action="store_true", help="add a sitting to the stored ones")
    parser.add_argument("--stored", action="store_true", help="measure nothing; use stored pairs")
    parser.add_argument(
        "--into", type=Path, metavar="PAGE", help="replace the table in this Markdown file"
    )


def chosen_labs(roots: Roots, words: list[str]) -> list[Lab]:
    labs = select_labs(roots, words)
    if not any(lab.targets for lab in labs):
        raise CourseError(f"{' and '.join(lab.name for lab in labs)}: no rival", BAD_USAGE)
    return [lab for lab in labs if lab.targets]


def _request_for(target: Target, request: RunRequest) -> RunRequest:
    options = {"only": target.series, "at": ",".join(map(str, target.at)), "size": target.size}
    return replace(request, options={k: v for k, v in options.items() if v} | request.options)


def _measure(roots: Roots, lab: Lab, request: RunRequest, *, adds: bool) -> None:
    folder = pairs_folder(roots, request.name)
    earlier = sittings_in(folder, lab) if adds else []
    whole, load = Measurement(), OtherLoad()
    pairs: dict[str, dict[str, list[float]]] = {}
    for target in lab.targets:
        label = f"{lab.number} {target.series}"
        part = run_one(roots, lab, _request_for(target, request), ProgressLine(label))
        for sample in part.samples:
            sides = pairs.setdefault(key_of(target, sample.x, sample.metric), {})
            sides[sample.series] = sample.values
        whole.rows += part.rows
        whole.skipped += part.skipped
        whole.parameters |= part.parameters
        whole.machine |= part.machine
    for reason in dict.fromkeys(skip["reason"] for skip in whole.skipped):
        print(f"{lab.name} skipped: {reason}", file=sys.stderr)
    if not any(len(sides) > 1 for sides in pairs.values()):
        return  # and leave the pairs from when it could run
    whole.machine |= load.facts()
    if caution := busy_machine(whole.machine):
        print(f"{lab.name}: warning: {caution}", file=sys.stderr)
    # Two targets may share a rival. The pairs have both of its runs, and the summary has the last.
    whole.rows = list({(r.experiment, r.series, r.x, r.metric): r for r in whole.rows}.values())
    results = described(roots, lab, request, whole)
    results.about["rivals"] = {name: packages.version(roots, name) for name in lab.rival_packages}
    results.about["pairs"] = pairs
    results.about["time"] = f"{datetime.now(UTC):%H:%M} UTC"
    if earlier:
        results.about["earlier_sittings"] = earlier
    store_results(folder, lab.name, results)


def _measure_all(roots: Roots, labs: list[Lab], request: RunRequest, *, adds: bool) -> int:
    status = DONE
    prepare(roots, labs, request)
    with turn_to_measure():
        for lab in labs:
            try:
                _measure(roots, lab, request, adds=adds)
            except CourseError as error:
                if error.status == BAD_USAGE:
                    raise
                print(f"{lab.name} FAILED: {error}", file=sys.stderr)
                status = FAILED
    return status


def _around_table(page: Path) -> tuple[str, str]:
    text = read_text(page)
    if not (table := re.search(rf"^\| {HEADER[0]} .*\n?(\|.*\n?)*", text, re.M)):
        raise CourseError(f"{shown(page)} has no table that begins '| {HEADER[0]} '", BAD_USAGE)
    return text[: table.start()], text[table.end() :]


def peers(roots: Roots, scratch: Path, given: argparse.Namespace) -> int:
    labs, status = chosen_labs(roots, given.labs), DONE
    if given.repeats < FEWEST_PAIRS:
        raise CourseError(f"--repeats: a 95% interval needs at least {FEWEST_PAIRS}", BAD_USAGE)
    if given.into and not given.stored:
        raise CourseError("--into goes with --stored", BAD_USAGE)
    if given.add and given.stored:
        raise CourseError("--add measures a sitting, and --stored measures nothing", BAD_USAGE)
    folder = pairs_folder(roots, given.name)
    if not given.stored:
        passed_on = {name: vars(given)[name] for name in ("repeats", "seconds", "size")}
        options = {name: str(value) for name, value in passed_on.items() if value is not None}
        request = RunRequest(given.name, scratch, options, full=False, peers=True, mine=False)
        status = _measure_all(roots, labs, request, adds=given.add)
    elif not folder.is_dir():  # an installed course has the reference's pairs among its own files
        folder = pairs_folder(replace(roots, output=roots.source), given.name)
    if not (table := table_of(labs, folder)):
        if given.stored:
            where = shown(pairs_folder(roots, given.name))
            raise CourseError(f"{where} has no pairs; {COMMAND} peers measures them", BAD_USAGE)
        return status or CANNOT_RUN
    if given.into:
        replace_files({given.into: table.join(_around_table(given.into)).encode()})
    else:
        print(table + _LEGEND)
    return status
