"""The commands of ./lab, and their options."""

import argparse
import importlib
from pathlib import Path
from typing import NoReturn

from course.errors import BAD_USAGE, CourseError
from course.roots import COMMAND
from course.running.build import SANITIZERS

# As text, to each program that has an option of that name. The program judges the value.
PASSED_ON = {
    "seconds": "length of one repeat",
    "repeats": "repeats of each point",
    "size": "size of the scratch file, such as 1G",
    "seed": "seed of the random offsets",
    "device": "the RDMA device to use",
    "port": "its port",
    "gid-index": "its GID",
    "traffic-class": "on RoCE, the class of its packets: 4 x DSCP + ECN",
    "service-level": "on InfiniBand, their service level",
    "pkey-index": "their partition, by its place in the port's table",
    "connect": "a host on which the same RDMA lab runs with --listen",
    "tcp-port": "the port on which that listens",
    "drive": "an NVMe namespace of this machine to read, such as /dev/nvme0n1",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CourseError(f"{message}; see {self.prog} --help", BAD_USAGE)


def parser_for(arguments: list[str]) -> argparse.ArgumentParser:
    shared = _Parser(add_help=False)
    shared.add_argument(
        "--yes",
        action="store_true",
        default=argparse.SUPPRESS,
        help="answer yes to every question, such as whether to install what is missing",
    )
    parser = _Parser(
        prog=COMMAND, description="Fastpath Labs", parents=[shared], allow_abbrev=False
    )
    parser.add_argument("--version", action="store_true", help="print the version of the course")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, purpose: str, labs: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=purpose, description=purpose, parents=[shared], allow_abbrev=False
        )
        if labs == "one":
            added.add_argument("lab", metavar="LAB", help="a number or a folder name")
        elif labs == "any":
            meaning = "a number, a folder name or a track such as 1xx (default: all)"
            added.add_argument("labs", metavar="LAB", nargs="*", help=meaning)
        return added

    def options_from(module: str, function: str, added: argparse.ArgumentParser) -> None:
        """Only if the command may be the one that is asked for, since the import takes time."""
        if added.prog.split()[-1] in arguments:
            getattr(importlib.import_module(f"course.{module}"), function)(added)

    def flag(to: argparse.ArgumentParser, name: str, meaning: str) -> None:
        to.add_argument(name, action="store_true", help=meaning)

    command("list", "show the labs, your progress and what comes next")
    start = command("start", "write a lab's starter to work/", "one")
    flag(start, "--reset", "begin again, keeping your file under another name")
    check = command("check", "test your answer, step by step")
    check.add_argument("labs", metavar="LAB", nargs="+", help="a number, a folder name or a track")
    flag(check, "--watch", "check again on every save")
    flag(check, "--json", "print a line of JSON for each lab, for an autograder")
    check.add_argument("--work", type=Path, metavar="DIR", help="check an answer kept in DIR")
    hint = command("hint", "give the next hint for the step that fails", "one")
    inspect = command("debug", "open gdb on the first test that your answer fails", "one")
    inspect.add_argument("--work", type=Path, metavar="DIR", help="use an answer kept in DIR")
    inspect.epilog = "Arguments after -- go to gdb, as in: -- -batch -ex run -ex backtrace"
    away = command("export", "write a lab's example to a folder that builds by itself", "one")
    away.add_argument("folder", metavar="DIR", type=Path)
    flag(away, "--mine", "with your answer in place of the reference")
    again = command("replay", "run one of the explorer's scenarios on your answer", "one")
    again.add_argument("scenario", metavar="SCENARIO", help="its name, or a part of that")
    again.add_argument("schedule", metavar="SCHEDULE", nargs="?", help="default: search them all")
    again.add_argument("--html", type=Path, metavar="FILE", help="write a page to step through it")
    whose = again.add_mutually_exclusive_group()
    whose.add_argument("--work", type=Path, metavar="DIR", help="use an answer kept in DIR")
    whose.add_argument("--reference", action="store_true", help="use the reference code")

    measure = command("run", "build, measure and plot", "any")
    measure.add_argument("--name", default="local", help="write data/NAME and plots/NAME")
    flag(measure, "--full", "more points, longer repeats and a larger file")
    flag(measure, "--peers", "measure the established tool too")
    flag(measure, "--mine", "also measure your answer beside the reference")
    for name, meaning in PASSED_ON.items():
        measure.add_argument(f"--{name}", dest=name, help=meaning)
    rivals = command("peers", "compare the labs with their rivals, with intervals", "any")
    options_from("measuring.peers", "add_options", rivals)
    options_from(
        "drive.command",
        "add_options",
        command("drive", "measure one drive, and say how good it is"),
    )
    redraw = command("plot", "redraw plots from stored results")
    redraw.add_argument("names", metavar="NAME", nargs="*", help="a folder in data/ (default: all)")

    versus = command("compare", "say how machines differ: a summary, a chart and plots")
    versus.add_argument(
        "names",
        metavar="NAME",
        nargs="+",
        help="a name in data/, or a folder; the first is set against the others",
    )
    versus.add_argument("--all", action="store_true", help="also print every experiment's figures")
    versus.add_argument("--out", type=Path, metavar="DIR", help="default: plots/comparison")
    take = command("import", "take in fio's JSON and perftest's text")
    take.add_argument("files", metavar="FILE", type=Path, nargs="+")
    take.add_argument("--name", required=True, help="add to data/NAME")

    test = command("test", "build and run the labs' tests", "any")
    flag(test, "--strict", "fail if a whole lab is skipped")
    mode = test.add_mutually_exclusive_group()
    mode.add_argument("--tool", action="store_true", help="also run the tool's own quick tests")
    mode.add_argument("--sanitize", choices=SANITIZERS, help="run them under a sanitizer")
    mode.add_argument("--course", action="store_true", help="audit the starters and the mistakes")
    mode.add_argument("--orders", action="store_true", help="weaken each memory order in turn")
    test.add_argument(
        "--runs", type=int, metavar="N", help="with --course: try each mistake N times"
    )

    options_from(
        "exploring.command",
        "add_options",
        command("explore", "check a C or C++ program's threads under the C11 model"),
    )

    options_from(
        "site.command",
        "add_options",
        command("site", "build the lessons and the manual into a web site"),
    )
    options_from(
        "teaching.commands",
        "add_handout_options",
        command("handout", "write a course that lacks the solutions"),
    )
    options_from(
        "teaching.commands",
        "add_grade_options",
        command("grade", "check a class's answers, and write a gradebook"),
    )

    vm = command("vm", "run a command in a guest that has an RDMA device")
    vm.add_argument("words", metavar="COMMAND", nargs="+", help="put -- in front of it")
    vm.add_argument("--share", type=Path, metavar="DIR", help="let the guest write to this folder")
    flag(vm, "--pair", "two guests on a wire: one adds --listen to it, and the other --connect")
    flag(vm, "--nvme", "add an NVMe drive, and a disk whose latency and depth are known")
    flag(vm, "--large", "emulate 16 CPUs: two NUMA nodes, each of four cores with two threads")
    vm.add_argument("--capture", type=Path, metavar="FILE", help="record the wire, for Wireshark")

    examine = command("doctor", "say what this machine can run, and why not")
    for takes_folder in (measure, rivals, examine):
        takes_folder.add_argument("--dir", type=Path, help="a folder on the disk to be measured")
    for boots in (check, hint, inspect, measure, rivals, test, vm, examine):
        boots.add_argument("--kernel", type=Path, metavar="FILE", help="boot this in the guest")
    return parser
