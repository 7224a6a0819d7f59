"""What the machine does to a check is never the answer's fault. What the answer does still is."""

import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from classroom import LABS, ROOTS, mistaken, put, reference, require_sandbox, rows_in
from conftest import SOURCE, require_guest, run, wait_for

from course.learning.check import check_source
from course.running import cases, guests, shortage
from course.running.blame import MachineError, confirmed
from course.running.cases import CaseResult, ended_by
from course.running.guests import supervise_in
from course.teaching.judge import Judge
from course.teaching.sandbox import Limits, Sandbox
from guest import EmulatorError
from guest.machine import Guest

GRADE = ["grade", "in", "--csv", "grades.csv"]
PROGRAM = SOURCE / "common/course/tests/explored/seqlock.c"
RESULTS = {
    "p": CaseResult("t", "passed"),
    "f": CaseResult("t", "failed", "Got -EAGAIN, expected 0."),
    "k": CaseResult("t", "crash", ended_by(signal.SIGKILL)),
    "r": CaseResult("t", "race", "Data race"),
    "w": CaseResult("t", "failed", "An item was lost.\nGot 7, expected 8."),
    "l": CaseResult("t", "failed", "An item was lost.", is_late=True),
    "u": CaseResult("t", "crash", "Crash: a.c:1:2: runtime error: signed integer overflow"),
    "m": CaseResult("t", "crash", "Crash: LeakSanitizer: detected memory leaks"),
    "o": CaseResult("t", "crash", "Crash: AddressSanitizer: allocator is out of memory"),
    "d": CaseResult("t", "deadlock", "Deadlock"),
    "s": CaseResult("t", "failed", "Nothing came.", is_late=True, is_guest_slow=True),
    "-": None,  # as in a handout
}


def doing(body):
    """A right answer that first does something else."""
    includes = "".join(f"#include <{name}.h>\n" for name in ("signal", "stdlib", "sys/prctl"))
    early = f"__attribute__((constructor)) static void early(void) {{ {body} }}"
    return f"{reference('101')}{includes}{early}\n"


# Each of its tests waits for SIGUSR1, under a name by which it can be found.
WAITING = doing(
    """sigset_t go; sigemptyset(&go); sigaddset(&go, SIGUSR1); sigprocmask(SIG_BLOCK, &go, NULL);
    prctl(PR_SET_NAME, "waiting");
    while (sigwaitinfo(&go, NULL) < 0) {}
    prctl(PR_SET_NAME, "on");"""
)


def before_posting(code):
    """Lab 303's reference, which runs that before it posts a receive."""
    return re.sub(r"(?m)^(?=    int error = ibv_post_recv)", code, reference("303"))


def below(pid, name):
    found = []
    with suppress(OSError):
        found += [pid] * Path(f"/proc/{pid}/comm").read_text().startswith(name)
        for listed in Path(f"/proc/{pid}/task").glob("*/children"):
            found += [
                one for child in listed.read_text().split() for one in below(int(child), name)
            ]
    return found


def let_the_tests_go(process):
    def has_ended():
        for pid in below(process.pid, "waiting"):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGUSR1)
        return process.poll() is not None

    wait_for(has_ended)


@pytest.mark.parametrize(
    ("answer", "on_reference", "outcome"),
    [
        ("ff", "pp", "f"),
        ("fpppf", "pp", "f"),  # a bug that shows now and then
        *((f"{doubtful}pppppppp", "p", None) for doubtful in "flod"),
        *((certain, "p", certain) for certain in "wum"),
        ("dppw", "pp", "w"),
        ("kkkkkkkkd", "ppppppppp", None),
        ("w", "w", None),
        ("ss", "pp", "s"),
        ("ll", "--", "l"),
        ("s", "-", None),
        ("r", "", "r"),
        ("kp", "p", "p"),
        ("kkkkp", "pppp", "p"),
        ("kkkkkkkkk", "ppppppppp", "k"),
        ("kff", "ppp", "f"),
        ("f", "f", None),
        ("ff", "pk", None),
    ],
)
def test_a_doubtful_failure_counts_if_it_comes_again_and_is_never_a_pass(
    answer, on_reference, outcome
):
    runs, controls = (iter([RESULTS[letter] for letter in text]) for text in (answer, on_reference))
    try:
        result = confirmed(next(runs), lambda: next(runs), lambda _: next(controls))
    except MachineError:
        result = None
    assert (result, list(runs), list(controls)) == (RESULTS.get(outcome), [], [])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGINT])
@pytest.mark.parametrize("command", [GRADE, ["check", "101", "--work", "in/ann"]], ids=" ".join)
def test_a_signal_from_outside_fails_no_answer(lab, home, command, number):
    require_sandbox()
    put(home / "in/ann/sync_io.c", WAITING)
    with lab.start(*command, stdout=subprocess.PIPE) as process:
        os.kill(wait_for(lambda: below(process.pid, "waiting"))[0], number)
        let_the_tests_go(process)
        said = process.stdout.read()
    if number == signal.SIGSEGV:  # which a rare wild pointer gives too
        assert process.returncode == 77 and "once in 9 runs" in " ".join(said.split()), said
    else:
        assert "passed, 3 of 3" in said or "All steps pass" in said, said


@pytest.mark.parametrize(
    ("slip", "verdict"),
    [
        ("return 0;", "failed"),
        ("{ volatile int most = 2147483647; most++; }", "crash"),
        ("return -ENOMEM;", "skipped"),
    ],
)
def test_a_failure_that_comes_only_once_is_no_pass(slip, verdict, tmp_path):
    (mark := tmp_path / "once").touch()
    once = f'    if (!remove("{mark}"))\n        {slip}\n'
    source = "#include <stdio.h>\n" + re.sub(r"(?m)^(?=    // Step 1)", once, reference("101"))
    assert check_source(ROOTS, LABS["101"], source.encode(), "sync_io.c").verdict == verdict


def test_time_under_ctrl_z_is_not_the_answer_s(lab, home):
    require_sandbox()
    put(home / "in/ann/sync_io.c", WAITING)
    with lab.start(*GRADE, "--time-limit", "15", stdout=subprocess.PIPE) as process:
        wait_for(lambda: below(process.pid, "waiting"))
        process.send_signal(signal.SIGSTOP)
        time.sleep(16)  # the stop is to outlast the limit
        process.send_signal(signal.SIGCONT)
        let_the_tests_go(process)
    assert rows_in(home / "grades.csv")[0]["verdict"] == "passed"


@pytest.fixture(scope="module")
def judge():
    require_sandbox()
    with ExitStack() as stack:
        judge = Judge(ROOTS, LABS["101"], Sandbox(Limits(), []), stack)
        assert not judge.obstacle
        yield judge


@pytest.fixture(params=["grade", "check"])
def checked(request):
    if request.param == "grade":
        return lambda source: request.getfixturevalue("judge").check(source.encode())
    return lambda source: check_source(ROOTS, LABS["101"], source.encode(), "sync_io.c")


@pytest.mark.parametrize(
    ("source", "verdict"),
    [(doing("raise(SIGKILL);"), "crash"), ('#include "Killed"\n', "compile-error")],
    ids=["a signal", "the compiler's words"],
)
def test_an_answer_cannot_pass_its_failure_off_as_the_machine_s(checked, source, verdict):
    assert checked(source).verdict == verdict


@pytest.mark.parametrize(("spare_mib", "verdict"), [(100, "skipped"), (4000, "crash")])
def test_an_end_for_lack_of_memory_counts_only_where_there_was_ample(
    checked, monkeypatch, spare_mib, verdict
):
    checked("#error\n")  # by now the reference has been tried
    monkeypatch.setattr(shortage, "kills_for_memory", time.monotonic_ns)
    monkeypatch.setattr(shortage, "spare_memory_mib", lambda: spare_mib)
    report = checked(doing("raise(SIGKILL);"))
    assert report.verdict == verdict
    assert verdict == "crash" or "for lack of memory, of which 100 MiB" in report.skips[0]


@pytest.mark.parametrize(("times", "verdict"), [(1, "passed"), (100, "skipped")])
def test_a_compiler_that_is_killed_is_no_compile_error(lab, home, times, verdict):
    assert lab("check", "101", "--work", SOURCE / "labs").returncode == 0
    # The compiler starts the assembler from PATH.
    script = f"""#!/bin/sh
        echo >>"$0.runs"; [ "$(wc -l <"$0.runs")" -gt {times} ] || kill -KILL $$
        PATH=${{PATH#*:}} exec as "$@"
        """
    put(home / "bin/as", script).chmod(0o755)
    put(home / "sync_io.c", f"{reference('101')}int unlike_any_cached = {time.time_ns() % 10**9};")
    lab.options["env"]["PATH"] = f"{home / 'bin'}:{os.environ['PATH']}"
    report = json.loads(lab("check", "101", "--json", "--work", home).stdout)
    if not (home / "bin/as.runs").exists():
        pytest.skip("this compiler has an assembler of its own")
    assert report["verdict"] == verdict


@pytest.mark.parametrize(
    ("limit", "says"), [(f"--as={8 << 30}", "ulimit -v"), ("--fsize=200000", "ulimit -f")]
)
def test_a_limit_is_named_and_leaves_no_grade_behind(lab, home, limit, says):
    require_sandbox()
    put(home / "in/ann/sync_io.c", reference("101"))
    done = lab("check", "101", "--work", "in/ann", through=["prlimit", limit])
    assert done.returncode == 77 and says in " ".join(done.stdout.split()), done
    assert lab(*GRADE, through=["prlimit", limit]).returncode == 77
    (row,) = rows_in(home / "grades.csv")
    assert row["verdict"] == "skipped" and says in row["message"]
    assert lab(*GRADE).returncode == 0 and rows_in(home / "grades.csv")[0]["verdict"] == "passed"


def test_a_soft_limit_is_raised(lab):
    soft = ["prlimit", f"--as={8 << 30}:", "--fsize=200000:"]
    assert lab("check", "101", "--work", SOURCE / "labs", through=soft).returncode == 0


def test_the_explorer_names_a_limit_and_not_the_program(lab):
    lab("explore", PROGRAM, "--seconds", "0.1")
    done = lab("explore", PROGRAM, through=["prlimit", f"--as={512 << 20}"])
    assert done.returncode == 2 and "ulimit -v" in done.stderr and "wild" not in done.stderr


@pytest.mark.parametrize("options", ["noexec", "size=64k", "nr_inodes=3", "ro"])
def test_a_temporary_folder_that_will_not_do_is_passed_over(lab, home, options):
    require_sandbox()
    (home / "tmp").mkdir()
    own_mounts = ["unshare", "--mount", *["--map-current-user", "--keep-caps"] * bool(os.geteuid())]
    script = f"mount -t tmpfs -o {options} none tmp && export TMPDIR=$PWD/tmp && "
    script += 'exec setpriv --ambient-caps=-all "$@"'
    through = [*own_mounts, "sh", "-c", script, "sh"]
    if run(*through, "true", cwd=home).returncode:
        pytest.skip("no tmpfs can be mounted here")
    put(home / "in/ann/sync_io.c", reference("101"))
    put(home / "in/bob/sync_io.c", mistaken("101", "eintr-is-an-error"))
    put(home / "empty.c", "int main(void) { return 0; }\n")
    for command in (["check", "101", "--work", "in/ann"], ["explore", "empty.c"], GRADE):
        done = lab(*command, through=through)
        assert done.returncode == 0, done
    assert [row["verdict"] for row in rows_in(home / "grades.csv")] == ["passed", "failed"]


def test_a_slow_guest_is_given_more_time_and_a_fast_one_is_not(monkeypatch):
    require_guest()
    needs_a_minute = ["sh", "-c", "[ $FASTPATH_CASE_SECONDS -ge 60 ] || exit 124"]
    with closing(Guest()) as guest:
        monkeypatch.setattr(guests, "_YARDSTICK_SECONDS", 1000)
        ending = supervise_in(guest, needs_a_minute, Path("/"), {})
        assert (ending.hang, ending.is_guest_slow, guest.patience) == ("timeout", False, 1)
        monkeypatch.setattr(guests, "_YARDSTICK_SECONDS", 0.0001)
        ending = supervise_in(guest, needs_a_minute, Path("/"), {})
        assert ending.has_stalled and ending.is_guest_slow  # so it is run again
        assert supervise_in(guest, needs_a_minute, Path("/"), {}).status == 0


@pytest.mark.parametrize(("seconds", "verdict"), [(0, "failed"), (1, "skipped")])
def test_without_a_reference_a_late_failure_in_a_slow_guest_is_unknown(
    seconds, verdict, monkeypatch
):
    require_guest()
    monkeypatch.setenv("FASTPATH_RDMA", "guest")
    monkeypatch.setattr(guests, "_YARDSTICK_SECONDS", 0.0001)
    monkeypatch.setattr(cases, "_LEAST_WAIT_IN_GUEST", 1 if seconds else 1000)
    slip = f"    sleep({seconds});\n    return -EINVAL;\n"
    source = "#include <unistd.h>\n" + before_posting(slip)
    # Under the reference's own name, an answer has no other to run beside it.
    report = check_source(ROOTS, LABS["303"], source.encode(), str(LABS["303"].reference))
    assert report.verdict == verdict
    assert verdict == "failed" or "the guest is so slow" in report.skips[0]


def test_a_failure_among_all_of_a_guest_s_tests_is_kept_though_each_passes_alone(monkeypatch):
    require_guest()
    monkeypatch.setenv("FASTPATH_RDMA", "guest")
    source = before_posting(
        "static volatile char *first; first = first ?: (char *)connection->qp; (void)*first;"
    )
    report = check_source(ROOTS, LABS["303"], source.encode(), "messages.c")
    assert report.verdict == "crash" and "use-after-free" in report.failure.message


def test_a_guest_tells_what_the_host_did_to_it_and_starts_again():
    require_guest()
    earlier = set(below(os.getpid(), "qemu"))  # a check keeps its guest until the process ends
    with closing(Guest()) as guest, ThreadPoolExecutor(1) as pool:

        def runs_without_a_stall():
            return not supervise_in(guest, ["true"], Path("/"), {}).has_stalled

        guest.wait_until_ready()
        wait_for(runs_without_a_stall)
        (qemu,) = set(below(os.getpid(), "qemu")) - earlier
        os.kill(qemu, signal.SIGSTOP)
        stopped_run = pool.submit(runs_without_a_stall)
        try:
            wait_for(lambda: guest.has_stalled)
        finally:
            os.kill(qemu, signal.SIGCONT)
        assert not stopped_run.result()
        os.kill(qemu, signal.SIGKILL)
        with pytest.raises(EmulatorError, match="QEMU was killed"):
            runs_without_a_stall()
        guest.restart_if_broken()
        guest.wait_until_ready()
        wait_for(runs_without_a_stall)
