"""Lab 403's profiler, on a machine that allows it and on one that does not."""

import errno
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import SOURCE, program, refusing, require, run

FOLDER = SOURCE / "labs/403-profiling"
SHARES = program(403).with_name("shares")
pytestmark = pytest.mark.parametrize("number", [403])


@pytest.fixture
def example(number, lab, home):
    require("perf-events")
    assert lab("export", number, "out").returncode == 0
    assert run("make", "-C", home / "out").returncode == 0
    return home / "out/example"


def shares_in(text):
    found = re.findall(r"([\d.]+)% +(?:\[\.\] )?(large|medium|small)\b", text)
    total = sum(float(share) for share, _ in found)
    return {name: 100 * float(share) / total for share, name in found}


def test_its_shares_are_the_known_ones_and_those_of_perf(example, home):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    ours = shares_in(run(example, SHARES, 30000).stdout)
    assert run("perf", "record", "-N", "-o", "data", SHARES, 10000, cwd=home).returncode == 0
    perf = shares_in(
        run("perf", "report", "-i", "data", "--stdio", "--sort", "sym", cwd=home).stdout
    )
    # From thousands of samples each, 8 points are over five standard deviations.
    assert ours == pytest.approx({"large": 60, "medium": 30, "small": 10}, abs=8)
    assert ours == pytest.approx(perf, abs=8)


def test_a_user_who_may_not_sample_the_kernel_still_sees_its_share(example):
    without = "-perfmon,-sys_admin"
    user = ["setpriv", f"--bounding-set={without}", f"--inh-caps={without}"] * (os.geteuid() == 0)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        user = []  # who may sample nothing at all
    said = run(*user, example, "sh", "-c", "head -c 300M /dev/urandom | wc -c").stdout
    assert sum(map(float, re.findall(r"([\d.]+)% +\[kernel\]", said))) > 50, said


def test_the_stacks_of_a_child_become_a_flame_graph(example, home):
    built = run("cc", "-O0", FOLDER / "demos/shares.c", "-o", "odd; name", cwd=home)
    assert built.returncode == 0
    done = run(example, "--stacks", "stacks", "sh", "-c", "'./odd; name' 1000; exit 5", cwd=home)
    assert done.returncode == 5
    assert re.search(r"(?m);main;large \d+$", (home / "stacks").read_text())
    assert ">large<" in run(FOLDER / "demos/flame.sh", home / "stacks").stdout


def test_a_refusal_names_its_cause_and_loses_nothing(example, home):
    (home / "taken").write_text("old")
    assert "File exists" in run(example, "--stacks", "taken", "touch", "ran", cwd=home).stderr
    assert "No such file" in run(example, "--stacks", "new", "./absent", cwd=home).stderr
    done = run(*refusing("perf", errno.EPERM), example, "touch", "ran", cwd=home)
    assert (done.returncode, "perf_event_paranoid" in done.stderr) == (77, True)
    assert run(example).returncode == 2
    assert sorted(path.name for path in home.iterdir()) == ["out", "taken"]
    assert (home / "taken").read_text() == "old"


def test_a_name_in_a_flame_graph_stays_text(number, home):
    name = "`touch ran` <b>&_x^2 #1"
    (home / "stacks").write_bytes(f"main;{name} 5\r\nmain 1 \r\n \rmain;{name} 4\r\n".encode())
    picture = ElementTree.fromstring(run(FOLDER / "demos/flame.sh", "stacks", cwd=home).stdout)
    texts = [text.strip() for text in picture.itertext()]
    assert (texts.count("main"), texts.count(name)) == (1, 1)
    assert not (home / "ran").exists()
    for bad, cause in [("main;load\n", "count"), ("", "no samples")]:
        (home / "stacks").write_text(bad)
        done = run(FOLDER / "demos/flame.sh", "stacks", cwd=home)
        assert (done.returncode, cause in done.stderr, done.stdout) == (1, True, "")


def test_where_the_host_refuses_it_the_lab_runs_in_the_guest(number, lab, home):
    refused = refusing("perf", errno.EPERM)
    (home / "sampler.c").write_text((FOLDER / "sampler.c").read_text())
    done = lab("check", number, "--work", home, through=refused)
    assert (done.returncode, "in a guest" in done.stdout) == (0, True), done
    done = lab("run", number, "--seconds", "0.01", "--repeats", "1", through=refused)
    assert (done.returncode, "the machine was emulated" in done.stdout) == (0, True), done
