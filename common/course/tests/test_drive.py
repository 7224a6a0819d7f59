"""./lab drive and its program, on the real disk with small files."""

import errno
import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, SOURCE, refusing, require, rows_of, run

from course.drive.figures import FIGURES
from course.reporting.results import load_results

PROGRAM = BUILD / "tools/drive/drive"
SMALL = ["drive", "--dir", ".", "--size", "16M", "--minutes", "0.02", "--repeats", "2"]


@pytest.fixture(autouse=True)
def _a_real_disk():
    if not PROGRAM.exists():
        pytest.skip("liburing-dev or libaio-dev is not installed")
    if run("stat", "-f", "-c", "%T", BUILD).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the build is in RAM")
    require("direct-io")
    require("aio")


def test_a_report_is_printed_stored_plotted_and_compared(lab, home):
    (home / "the drive").mkdir()
    done = lab(*SMALL, "--dir", "the drive")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("This writes at most 35 MiB")
    assert list((home / "the drive").iterdir()) == []
    results = load_results(home / "data/local", "drive")
    for figure in FIGURES:
        assert re.search(
            rf"^{figure.label} +(at \w+ )?[\d,.]+[kM]? (MB/s|IOPS|µs)", done.stdout, re.M
        )
        assert figure.row(results, "cpu_busy").median > 0
    printed = re.search(r"^Sequential read \D+([\d,.]+)", done.stdout, re.M)[1].replace(",", "")
    assert float(printed) == pytest.approx(FIGURES[0].row(results).median * 1.048576, rel=0.01)
    assert "Take the write figures as a burst" in " ".join(done.stdout.split())
    assert str(home) not in json.dumps(results.about)
    assert len(list(home.glob("plots/local/drive-*.svg"))) == 5
    assert "no, it is a burst" in (home / "plots/local/index.html").read_text()

    shutil.copytree(home / "data/local", home / "data/again")
    done = lab("compare", "local", "again", SOURCE / "data/drive-classes/hdd")
    assert done.returncode == 0, done.stderr
    assert "local, against again?" in done.stdout
    against_hdd = done.stdout.partition("local, against hdd?")[2].partition("\n\n")[0]
    assert "large disk transfers" in against_hdd and "from a single run" in against_hdd
    assert (home / "plots/comparison/drive-timeline.svg").exists()


@pytest.mark.parametrize("series", ["sequential/write", "random/write", "latency/write"])
def test_it_writes_what_it_has_announced(series, home):
    """With time to spare, every pass is completed. The kernel does the counting."""
    options = ["--size=16M", "--seconds=100", "--repeats=8", "--csv", "--events", "--only", series]
    with subprocess.Popen(
        [PROGRAM, *options], cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        announced = int(re.search(r"most_written\t(\d+)", process.stderr.read())[1])
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    filesystems_own = 2**20
    unused_probes = 6 * 2**20 * (series != "latency/write")
    assert announced - unused_probes <= usage.ru_oublock * 512 < announced + filesystems_own


def test_a_slow_drive_is_stopped_on_time_and_judged_on_what_it_wrote(home):
    require("io_uring")
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    slowly = ["strace", "-f", "-o", "/dev/null", "-e", "inject=io_uring_enter:delay_enter=100ms"]
    options = ["--size=128M", "--seconds=0.03", "--repeats=1", "--csv", "--only=sequential"]
    done = run(
        *slowly, PROGRAM, *options, cwd=home, env=os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    )
    assert done.returncode == 0, done.stderr
    timeline = [row for row in rows_of(done) if row["experiment"] == "timeline"]
    times = [float(row["x"]) for row in timeline if row["metric"] == "written"]
    totals = [float(row["median"]) for row in timeline if row["metric"] == "written"]
    rates = [float(row["median"]) for row in timeline if row["metric"] == "bandwidth"]
    assert 64 <= len(times) <= 128
    assert times[-1] >= 80 * 0.03
    assert 8 <= totals[-1] < 128
    area = sum(r * (b - a) for r, a, b in zip(rates, [0, *times], times, strict=False))
    assert area == pytest.approx(totals[-1], rel=0.05)


def test_without_io_uring_it_uses_libaio_and_fio_runs_every_job(lab, home):
    if not shutil.which("fio"):
        pytest.skip("fio is not installed")
    done = lab(*SMALL, "--repeats", "1", "--peers", through=refusing("io_uring", errno.EPERM))
    assert done.returncode == 0, done.stderr
    assert load_results(home / "data/local", "drive").about["machine"]["engine"] == "libaio"
    assert len(re.findall(r"^\w.* [\d.]+ +[\d.]+ to [\d.]+ +fio-\S+$", done.stdout, re.M)) == 7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--size 1M", "at least 16 MiB"),
        ("--size lots", "--size takes"),
        ("--size 4000T", "does not fit"),
        ("--minutes 0", "--minutes"),
        ("--minutes nan", "--minutes"),
        ("--dir missing", "no folder"),
        ("--dir /dev/null", "no folder"),
        ("--dir /dev/shm", "is in RAM"),
        ("--name ../out", "cannot name"),
    ],
)
def test_bad_usage_names_the_cause_and_writes_nothing(arguments, cause, lab, home):
    done = lab(*SMALL, *arguments.split())
    assert done.returncode == 2
    assert cause in done.stderr
    assert "This writes" not in done.stdout
    assert list(home.iterdir()) == []


def test_it_needs_a_folder_and_does_not_write_much_unasked(lab, home):
    done = lab("drive")
    assert (done.returncode, "--dir" in done.stderr) == (2, True)
    done = lab(*SMALL, "--size", "512M", "--repeats", "100")
    assert (done.returncode, "--yes" in done.stderr) == (2, True)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("refusals", "status", "cause"),
    [
        (refusing("fdatasync", errno.EIO), 1, "Input/output error"),
        (refusing("O_DIRECT", errno.EINVAL), 77, "refuses O_DIRECT"),
        (refusing("io_uring", errno.EPERM) + refusing("aio", errno.EPERM), 77, "is refused"),
    ],
)
def test_a_drive_that_cannot_be_measured_gets_no_report(refusals, status, cause, lab, home):
    done = lab(*SMALL, through=refusals)
    assert done.returncode == status
    assert cause in done.stderr
    assert list(home.iterdir()) == []
