"""./lab run, plot, test and doctor, and the launcher."""

import errno
import getpass
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import BRIEF, BUILD, LAB, QUICK, SOURCE, program, refusing, require, run

from course.auditing.meson_tests import skips_in
from course.catalog import all_labs
from course.measuring.main_findings import main_findings
from course.measuring.time_left import TimeLeft
from course.reporting.result_sets import load_machine
from course.roots import Roots
from course.running.host_facts import processor_id


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_processor_is_known_by_more_than_its_name():
    zen = "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n\n"
    assert processor_id(zen * 2) == "AuthenticAMD family 25 model 1"
    arm = "CPU implementer\t: 0x41\nCPU part\t: 0xd0b\n\nCPU implementer\t: 0x41\nCPU part\t: 0xd05"
    assert processor_id(arm) == "implementer 0x41 part 0xd05 and 0xd0b"
    assert processor_id("") is None


def test_a_run_stores_results_and_plots_that_can_be_redrawn(lab, home):
    done = lab("run", "101", *QUICK)
    assert done.returncode == 0, done.stderr
    paths, findings = done.stdout.split("\nMain findings\n")
    assert paths.endswith("plots/local/index.html\n")
    assert "101  How much quicker is a write with no fdatasync?" in findings
    text = (home / "data/local/101-sync-pwrite.json").read_text()
    about = json.loads(text)
    assert (about["format"], about["parameters"]["repeats"]) == (1, 2)
    assert about["machine"]["filesystem"]
    assert about["machine"]["cores"] == len(os.sched_getaffinity(0))
    assert all(about["machine"][key] for key in ("cpu_id", "threads_per_core", "numa_nodes"))
    for private in (socket.gethostname(), getpass.getuser(), str(home)):
        assert f'"{private}"' not in text

    drawn = snapshot(home / "plots")
    assert len(drawn) == 5
    shutil.rmtree(home / "plots")
    assert lab("plot").returncode == 0
    assert snapshot(home / "plots") == drawn


def test_a_run_of_every_lab_ends_with_the_main_questions_and_any_lab_has_a_finding():
    labs = all_labs(Roots(SOURCE, BUILD, BUILD))
    machine = load_machine("reference", SOURCE / "data/reference-vm", labs)
    main = [f.question for lab in labs for e in lab.experiments for f in e.findings if f.main]
    assert [line[7:].partition("\n")[0] for line in main_findings(labs, machine)] == main
    assert all(main_findings([lab], machine) for lab in labs)


def test_a_run_shows_the_time_left_and_has_its_page_after_the_first_lab(lab, home):
    done = lab("run", "101", "201", *QUICK, through=["sh", "-c", '"$@" 2>&1', "sh"])
    assert done.returncode == 0, done.stdout
    first, _, second = done.stdout.partition("grows with each lab: plots/local/index.html")
    assert re.search(r"\(1/2\) .* 0%, about \d+ (s|min) left", first)
    assert "(2/2)" in second and "(2/2)" not in first
    drawn = snapshot(home / "plots")
    assert lab("plot").returncode == 0
    assert snapshot(home / "plots") == drawn


def test_the_time_left_follows_the_pace_and_a_skipped_lab_does_not_set_it():
    left = TimeLeft([10, 50, 20, 70], now=0)
    assert left.estimate(0, planned=10, now=0) == pytest.approx(150)
    left.end_lab(20, was_measured=True)  # half as fast as planned
    left.end_lab(21, was_measured=False)
    left.estimate(0, planned=20, now=21)
    assert left.estimate(0.5, planned=20, now=41) == pytest.approx(20 + 140, rel=0.1)


def test_a_lab_that_cannot_run_lets_the_others_go_on(lab, home):
    done = lab("run", "101", "105", *QUICK, through=refusing("io_uring", errno.EPERM))
    assert done.returncode == 0, done.stderr
    assert "io_uring is refused" in done.stdout
    page = (home / "plots/local/index.html").read_text()
    assert "io_uring is refused" in page
    assert 'id="101-sync-pwrite-sync-cost"' in page


def test_a_skipped_or_failed_lab_keeps_its_earlier_results(lab, home):
    shutil.copytree(SOURCE / "data/reference-vm", home / "data/local")
    before = snapshot(home / "data")
    assert lab("run", "105", *QUICK, through=refusing("io_uring", errno.EPERM)).returncode == 77
    assert lab("run", "101", *QUICK, through=refusing("fdatasync", errno.EIO)).returncode == 1
    assert snapshot(home / "data") == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_everything_as_it_was(ending, lab, home):
    shutil.copytree(SOURCE / "data/reference-vm", home / "data/local")
    before = snapshot(home)
    options = {
        "stderr": subprocess.PIPE,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with lab.start("run", "101", "--size=8M", "--seconds=100", **options) as process:
        assert any("block-size" in line for line in process.stderr)
        process.send_signal(ending)
        assert "Traceback" not in process.stderr.read()
    assert snapshot(home) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "run 999",
        "run --name ../outside",
        "run --dir missing",
        "run 101 --size -1",
        "run --mine",
        "run 101 --mine",
        "start 1xx",
        "check 101",
        "plot nobody",
        "dance",
    ],
)
def test_bad_usage_gets_one_line_and_writes_nothing(arguments, lab, home):
    done = lab(*arguments.split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert snapshot(home) == {}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("101 302 --repeats 101", "from 1 to 100"),
        ("101 302 --port 0", "from 1 to 255"),
        ("101 302 --tcp-port 7000", "goes with --listen or --connect"),
        ("301 --connect 127.0.0.1", "two ends"),
    ],
)
def test_a_program_refuses_an_option_before_any_lab_is_measured(arguments, cause, lab, home):
    if not program(302).exists():
        pytest.skip("libibverbs-dev is not installed")
    done = lab("run", *arguments.split())
    assert (done.returncode, done.stdout, snapshot(home)) == (2, "", {})
    assert cause in done.stderr


def test_an_option_goes_only_to_the_programs_that_have_it(lab):
    done = lab("run", "101", *QUICK, "--device", "mlx5_0", "--port", "1")
    assert done.returncode == 0, done.stderr


def test_names_and_stored_text_stay_text(lab, home):
    name = "<script>`touch ran` $(touch ran) @x 'é\""
    folder = home / "data" / name
    folder.mkdir(parents=True)
    table = (SOURCE / "data/reference-vm/102-direct-io.csv").read_text()
    (folder / "102-direct-io.csv").write_text(
        table + "write-size,`touch ran`,4096,iops,1/s,1,1,1,1\n"
    )
    about = {"format": 1, "machine": {"device": '"`touch ran`<b>'}, "skipped": [{"reason": "<i>"}]}
    (folder / "102-direct-io.json").write_text(json.dumps(about))
    done = lab("plot", name)
    assert done.returncode == 0, done.stderr
    plot = ElementTree.parse(home / "plots" / name / "102-direct-io-write-size.svg")
    assert name in "".join(plot.getroot().itertext())
    page = (home / "plots" / name / "index.html").read_text()
    assert not any(tag in page for tag in ("<script>", "<b>", "<i>"))


def test_a_plot_script_runs_by_itself_and_draws_the_series_that_exist(home):
    rows = (SOURCE / "data/reference-vm/105-uring-basics.csv").read_text().splitlines()
    kept = [rows[0], *(row for row in rows if row.startswith("depth,pool,1,"))]
    (home / "105-uring-basics.csv").write_text("\n".join(kept) + "\n")
    done = run("gnuplot", "-c", "labs/105-uring-basics/plot.gp", home, home, cwd=SOURCE)
    assert done.returncode == 0, done.stderr
    (plot,) = home.glob("*.svg")
    assert ">pool<" in plot.read_text()
    assert "libaio" not in plot.read_text()


def test_strict_fails_when_a_lab_cannot_run(lab):
    refused = refusing("io_uring", errno.EPERM)
    lenient = lab("test", "105", through=refused)
    assert lenient.returncode == 0, lenient.stdout
    assert "io_uring is refused" in lenient.stdout
    assert lab("test", "105", "--strict", through=refused).returncode == 1


@pytest.mark.parametrize(
    ("what", "error", "labs"),
    [
        ("io_uring", errno.EPERM, "105 106 107 108"),
        ("aio", errno.ENOSYS, "104"),
        ("O_DIRECT", errno.EINVAL, "102 104 105 106 107"),
        ("membarrier", errno.ENOSYS, "207 212"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_what_a_machine_refuses_skips_cases_and_fails_none(what, error, labs, lab):
    """With no guest, which would have it all."""
    done = lab("test", *labs.split(), "--kernel", "missing", through=refusing(what, error))
    assert done.returncode == 0, done.stdout
    assert any(what.upper() in line.upper() for line in re.findall("Skipped .*", done.stdout))
    listed = re.findall(r"(?m)^Skipped \S.*?(?: \((\d+) cases\))?: ", done.stdout)
    assert done.stdout.endswith(f" {sum(int(cases or 1) for cases in listed)} skipped\n")


def test_the_skips_inside_a_test_that_passed_are_counted():
    said = "SKIPPED [3] test_peers.py:9: no fio\nSKIPPED [1] test_peers.py:20: no fio\n2 passed"
    assert skips_in({"result": "OK", "stdout": said}) == {"no fio": 4}


def test_the_doctor_names_the_cause_for_each_lab(lab):
    require("aio")
    done = lab("doctor", through=refusing("io_uring", errno.EPERM))
    states = dict(line.split(None, 1) for line in done.stdout.splitlines() if line[:1].isdigit())
    assert done.returncode == 77
    assert states["101-sync-pwrite"] == "ready"
    assert states["105-uring-basics"].startswith("cannot run: io_uring is refused")


def test_a_test_name_that_matches_nothing_is_no_pass():
    assert run(BUILD / "labs" / "101-test", "no such test").returncode == 1


@pytest.mark.parametrize(("has_apt", "cause"), [(False, "no apt-get"), (True, "add --yes")])
def test_the_launcher_installs_nothing_unasked(has_apt, cause, home):
    for tool in ("dirname", "readlink"):
        (home / tool).symlink_to(shutil.which(tool))
    stand_ins = {"id": "echo 0", "apt-get": ": > installed"} if has_apt else {}
    for name, body in stand_ins.items():
        (home / name).write_text(f"#!/bin/sh\n{body}\n")
        (home / name).chmod(0o755)
    done = run(*LAB, "run", cwd=home, env={"PATH": str(home)})
    assert done.returncode == 77
    assert cause in done.stderr
    assert "missing: python3 gcc g++ meson" in done.stderr
    assert ("apt-get install python3" if has_apt else "micromamba create") in done.stderr
    assert not (home / "installed").exists()


def test_a_program_s_advice_names_the_command_as_it_is_installed(lab):
    installed = ["env", "FASTPATH_COMMAND=lab", *refusing("membarrier", errno.ENOSYS)]
    done = lab("run", "212", *BRIEF, through=installed)
    assert done.returncode == 0, done.stderr
    assert "membarrier; lab doctor says why" in done.stdout
