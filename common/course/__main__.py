"""./lab: hands each command to its module.

A module is imported only for its own command. All of them together would add a quarter to the time
from saving an answer to its verdict.
"""

import argparse
import io
import os
import re
import signal
import sys
from pathlib import Path

from course.catalog import select_lab, select_labs
from course.errors import BAD_USAGE, CANNOT_RUN, DONE, FAILED, CourseError, explained, printable
from course.options import PASSED_ON, parser_for
from course.roots import COMMAND, Roots
from course.running import guests, packages, shortage
from course.running.blame import cause_of
from course.running.room import choose_temporary_folder
from course.running.toolchain import for_answers
from guest import GuestError, NoGuestError


def _scratch_folder(roots: Roots, chosen: Path | None) -> Path:
    # Not the temporary folder, which is often in RAM.
    if chosen is None:
        roots.output.mkdir(parents=True, exist_ok=True)
    return (chosen or roots.output).absolute()


def _run(roots: Roots, given: argparse.Namespace) -> int:
    from course.measuring.run import RunRequest, run

    if given.mine and not given.labs:
        raise CourseError(f"--mine needs a lab, as in {COMMAND} run 101 --mine", BAD_USAGE)
    options = {name: value for name in PASSED_ON if (value := vars(given)[name]) is not None}
    folder = _scratch_folder(roots, given.dir)
    request = RunRequest(given.name, folder, options, given.full, given.peers, given.mine)
    return run(roots, select_labs(roots, given.labs), request)


def _replay(roots: Roots, given: argparse.Namespace) -> int:
    from course.learning import learner
    from course.learning.replay import Replay, choose_scenario, replay

    lab = select_lab(roots, given.lab)
    scenario = choose_scenario(lab, given.scenario, given.schedule)
    if given.reference:
        lab.require_reference("leave out --reference")
        path, options = lab.reference, ["--reference"]
    else:
        path = learner.find_answer(roots, lab, given.work)
        options = ["--work", str(given.work)] if given.work else []
    return replay(roots, Replay(lab, scenario, given.schedule, options), path, given.html)


def _test(roots: Roots, given: argparse.Namespace) -> int:
    from course.auditing.exercises import audit_course
    from course.auditing.meson_tests import run_tests
    from course.auditing.orders import audit_orders

    labs = select_labs(roots, given.labs)
    if given.runs is not None and (given.runs < 1 or not given.course):
        raise CourseError("--runs takes a number from 1, and goes with --course", BAD_USAGE)
    for lab in labs:
        lab.require_reference(f"{COMMAND} check {lab.number} tests your answer")
    if given.orders:
        return audit_orders(roots, labs)
    if given.course:
        return audit_course(roots, labs, repeats=given.runs or 1, strict=given.strict)
    others = ["tool"] * given.tool
    if not given.labs:
        labs = [lab for lab in labs if given.sanitize in (None, *lab.sanitizers)]
        others += ["common"] if given.sanitize else ["common", "explorer"]
    return run_tests(roots, labs, others, strict=given.strict, sanitizer=given.sanitize)


def _make_sure_of_packages(roots: Roots, given: argparse.Namespace) -> None:
    values = vars(given)
    words = [given.lab] if "lab" in values else values.get("labs", [])
    labs = [] if given.command == "explore" else select_labs(roots, words)  # spares reading them
    if given.command == "drive":
        from course.drive import command as drive

        labs = [drive.program_of(roots)]
    if given.command == "peers":
        if given.stored:
            return
        labs = [lab for lab in labs if lab.targets]
    with_rivals = values.get("peers", given.command == "peers")
    command = given.command + " --tool" * values.get("tool", False)
    packages.make_sure(roots, command, labs, yes=values.get("yes", False), peers=with_rivals)


def _dispatch(roots: Roots, arguments: list[str]) -> int:
    parser = parser_for(arguments)
    passed_on: list[str] = []  # to gdb, or to the compiler
    if "--" in arguments and {"debug", "explore"} & set(arguments[:2]):
        dashes = arguments.index("--")
        arguments, passed_on = arguments[:dashes], arguments[dashes + 1 :]
    given = parser.parse_args(arguments)
    if given.version:
        project = (roots.source / "meson.build").read_text()
        print("Fastpath Labs", re.findall(r"\bversion: '(.*)'", project)[0])
        return DONE
    if kernel := vars(given).get("kernel"):
        os.environ["FASTPATH_KERNEL"] = str(kernel.absolute())
    if vars(given).get("connect"):
        os.environ["FASTPATH_RDMA"] = "host"  # a guest can reach no other machine
    shortage.raise_soft_limits()
    choose_temporary_folder(roots.build)
    _make_sure_of_packages(roots, given)
    if given.command in ("check", "grade", "debug", "replay"):
        roots = for_answers(roots)
    match given.command:
        case "vm":
            return guests.vm(given)
        case "list":
            from course.learning import learner

            return learner.list_labs(roots)
        case "start":
            from course.learning import learner

            return learner.start(roots, select_lab(roots, given.lab), reset=given.reset)
        case "check":
            from course.teaching.several import check_labs

            labs = select_labs(roots, given.labs)
            return check_labs(roots, labs, given.work, json=given.json, watch=given.watch)
        case "handout":
            from course.teaching import commands as teaching

            return teaching.handout(roots, given)
        case "grade":
            from course.teaching import commands as teaching

            return teaching.grade(roots, given)
        case "hint":
            from course.learning import learner

            return learner.hint(roots, select_lab(roots, given.lab))
        case "debug":
            from course.learning.debug import debug

            return debug(roots, select_lab(roots, given.lab), given.work, passed_on)
        case "export":
            from course.learning.export import export

            return export(roots, select_lab(roots, given.lab), given.folder, mine=given.mine)
        case "replay":
            return _replay(roots, given)
        case "explore":
            from course.exploring import command as exploring

            return exploring.explore(roots, given, passed_on)
        case "site":
            from course.site import command as site

            return site.site(roots, given)
        case "run":
            return _run(roots, given)
        case "peers":
            from course.measuring import peers

            return peers.peers(roots, _scratch_folder(roots, given.dir), given)
        case "drive":
            from course.drive import command as drive

            return drive.drive(roots, given)
        case "plot":
            from course.reporting.plots import plot

            return plot(roots, given.names)
        case "compare":
            from course.reporting.side_by_side import compare_machines

            return compare_machines(roots, given.names, given.out, in_full=given.all)
        case "import":
            from course.importing.filing import import_files

            return import_files(roots, given.files, given.name)
        case "test":
            return _test(roots, given)
        case "doctor":
            from course.running.doctor import doctor

            return doctor(roots, _scratch_folder(roots, given.dir))
    parser.print_help()
    return BAD_USAGE


def _complain(said: str, error: Exception, kills_before: int) -> None:
    print(f"lab: {printable(said)}", file=sys.stderr)
    is_explained = isinstance(error, CourseError) and error.status != FAILED
    if not is_explained and (cause := cause_of(error, kills_before)) and cause not in said:
        print(f"lab: the cause may be that {cause}", file=sys.stderr)


def main() -> int:
    kills = shortage.kills_for_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the locale
    try:
        status = _dispatch(Roots.from_environment(), sys.argv[1:])
        sys.stdout.flush()  # here, where its failure is caught
        return status
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        _complain(explained(error, Roots.from_environment().build), error, kills)
        return FAILED
    except (CourseError, GuestError) as error:
        _complain(str(error), error, kills)
        if isinstance(error, NoGuestError):
            return CANNOT_RUN
        return error.status if isinstance(error, CourseError) else FAILED
    except KeyboardInterrupt:
        print("\nlab: stopped", file=sys.stderr)
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("FASTPATH_TRACEBACK"):
            raise
        if cause := cause_of(error, kills):
            print(f"lab: {printable(str(error) or 'out of memory')}: {cause}", file=sys.stderr)
            return CANNOT_RUN
        print(
            f"lab: the course tool has met a fault of its own ({printable(str(error))}). "
            "To report it, run the command again with FASTPATH_TRACEBACK=1.",
            file=sys.stderr,
        )
        return FAILED


if __name__ == "__main__":
    sys.exit(main())
