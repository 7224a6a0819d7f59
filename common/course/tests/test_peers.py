"""./lab peers: the intervals, the standings, and the pairs behind them."""

import json
import os
import random
import re

import pytest
from conftest import BRIEF, program, run

from course.reporting.pairs import median_with_interval
from course.reporting.results import COLUMNS

QUICK = ["--repeats", "6", "--seconds", "0.005"]
EVEN = [100] * 10


@pytest.fixture
def store(home):
    def write(name, pairs, **more):
        folder = home / "data" / "local" / "pairs"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.csv").write_text(",".join(COLUMNS))
        (folder / f"{name}.json").write_text(json.dumps({"format": 1, "pairs": pairs} | more))

    return write


def rows_in(done):
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stdout.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


@pytest.mark.parametrize(
    ("count", "low", "high"),
    [(6, 1, 6), (10, 2, 9), (20, 6, 15), (100, 40, 61), (5000, 2431, 2570)],
)
def test_the_interval_is_that_of_the_sign_tests_tables(count, low, high):
    ratio = median_with_interval([float(n) for n in range(count, 0, -1)])
    assert (ratio.low, ratio.median, ratio.high) == (low, (count + 1) / 2, high)


def test_equal_rivals_are_seldom_told_apart_however_skewed_their_noise():
    noise = random.Random(1).expovariate
    trials = [median_with_interval([noise(1) / noise(1) for _ in range(10)]) for _ in range(2000)]
    assert 0 < sum(not ratio.low <= 1 <= ratio.high for ratio in trials) < 100


@pytest.mark.parametrize(
    ("ours", "ratio", "standing"),
    [
        ([50, *[130] * 9], "1.30 (1.30-1.30)", "ahead"),
        ([50, 90, *[130] * 8], "1.30 (0.90-1.30)", "level"),
        ([110] * 10, "**1.10 (1.10-1.10)**", "ahead"),
        ([80] * 10, "**0.80 (0.80-0.80)**", "behind"),
    ],
)
def test_a_lead_is_claimed_only_if_the_interval_excludes_one(ours, ratio, standing, lab, store):
    sides = {"classes": ours, "glibc": [10] * 10, "mimalloc": EVEN}
    store("208-slab", {"churn/classes 1 rate": sides})
    assert rows_in(lab("peers", "--stored")) == [
        ["208 `churn/classes`", "1", "mimalloc", ratio, standing, "at least 1.2", "", "1"]
    ]


@pytest.mark.parametrize(
    ("rates", "ratio", "standing"),
    [
        ([125, 92, 110], "**0.92 to 1.25**", "varies"),
        ([125, 101, 110], "1.01 to 1.25", "ahead"),
    ],
)
def test_several_sittings_give_a_range_and_each_must_meet_the_target(
    rates, ratio, standing, lab, store
):
    *earlier, latest = (
        {
            "features/together 0 iops": {"together": [rate] * 10, "fio": EVEN},
            "features/together 0 cpu_per_op": {"together": [rate - 40] * 10, "fio": EVEN},
        }
        for rate in rates
    )
    store("107-uring-tuned", latest, earlier_sittings=[{"pairs": each} for each in earlier])
    (row,) = rows_in(lab("peers", "--stored"))
    assert row[3:] == [ratio, standing, "at least 1", f"**0.{min(rates) - 40} to 0.85**", "3"]


def test_a_lower_latency_is_a_lead(lab, store):
    store("303-send-recv", {"latency/polling 64 p50": {"polling": [80] * 10, "perftest": EVEN}})
    (row,) = rows_in(lab("peers", "--stored"))
    assert row[3:6] == ["0.80 (0.80-0.80)", "ahead", "at most 1.05"]


@pytest.mark.parametrize(
    "theirs", [[100] * 5, [100] * 9, [0] * 10, ["100"] * 10, [float("nan")] * 10, None]
)
def test_damaged_pairs_are_refused_by_name(theirs, lab, store):
    store("208-slab", {"churn/classes 1 rate": {"classes": EVEN, "mimalloc": theirs}})
    done = lab("peers", "--stored")
    assert done.returncode == 1
    assert "208-slab.json: under 'churn/classes 1 rate'" in done.stderr


def test_only_the_table_of_a_page_is_replaced(lab, store, home):
    store("208-slab", {"churn/classes 1 rate": {"classes": EVEN, "mimalloc": EVEN}})
    page, before, after = home / "page.md", "| Other |\n|---|\n\n", "\nText \\1\n"
    page.write_text(f"{before}| Lab and series | At |\n|---|---|\n| stale | 1 |\n{after}")
    assert lab("peers", "--stored", "--into", page).returncode == 0
    table = lab("peers", "--stored").stdout.partition("\n\n")[0]
    assert page.read_text() == f"{before}{table}\n{after}"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["201"], "no rival"), (["208", "--repeats", "5"], "at least 6"), (["--stored"], "no pairs")],
)
def test_a_request_that_cannot_give_a_table_says_why(arguments, cause, lab):
    if "--stored" in arguments:
        arguments = [*arguments, "--name", "nobody"]
    done = lab("peers", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr


def test_measured_pairs_are_stored_and_give_the_same_table_again(lab, home):
    done = lab("peers", "208", *QUICK)
    if "not installed" in done.stderr:
        pytest.skip(done.stderr.strip().splitlines()[-1])
    assert [row[1] for row in rows_in(done)] == ["1", "2", ""]
    assert lab("peers", "--stored").stdout == done.stdout
    about = json.loads((home / "data/local/pairs/208-slab.json").read_text())
    assert set(about["pairs"]["churn/classes 1 rate"]) == {
        "classes",
        "glibc",
        "mimalloc",
        "jemalloc",
    }
    assert re.match(r"\d+\.\d+", about["rivals"]["libjemalloc-dev"])
    assert [row[-1] for row in rows_in(lab("peers", "208", "--add", *QUICK))] == ["2"] * 3
    again = json.loads((home / "data/local/pairs/208-slab.json").read_text())
    assert again["earlier_sittings"] == [about]


def test_the_series_called_glibc_is_not_served_by_another_allocator():
    traced = os.environ | {"LD_DEBUG": "bindings"}
    done = run(program(208), *BRIEF, "--peers", "--only=handover/classes", env=traced)
    givers = re.findall(r"file \S*208-slab \[0\] to (\S+) .*symbol `(?:malloc|free)'", done.stderr)
    assert {giver.rpartition("/")[2] for giver in givers} == {"libc.so.6"}
