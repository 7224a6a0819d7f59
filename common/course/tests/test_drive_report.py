"""What ./lab drive makes of its figures, on series whose truth is known."""

import random
import shlex
from contextlib import nullcontext
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace

import pytest

from course.drive import figures
from course.drive.classes import published_classes
from course.drive.command import ask_to_write, program_of
from course.drive.report import against_fio, report
from course.drive.room import GIB, MIB, Room, past_any_cache, room_under
from course.errors import CourseError
from course.measuring.program import Sample
from course.reporting import findings
from course.reporting.result_sets import Machine
from course.reporting.results import Results, Row
from course.reporting.steadiness import judge
from course.roots import Roots

ROOTS = Roots.from_environment()
CLASSES = published_classes(ROOTS)


def series(rate, seconds=80, noise=0.0, seed=0):
    """A hundred samples of `rate`, in MiB/s at each second."""
    chance, step = random.Random(seed), seconds / 100
    amounts = [rate((i + 0.5) * step) * chance.uniform(1 - noise, 1 + noise) for i in range(100)]
    return [((i + 1) * step, total * step) for i, total in enumerate(accumulate(amounts))]


def falling_at(second, before=3000, after=900):
    return lambda t: before if t < second else after


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("second", [4, 20, 60])
def test_a_cliff_is_found_in_noise_and_what_follows_is_steady(second, seed):
    judged = judge(series(falling_at(second), noise=0.08, seed=seed))
    assert judged.cliff.second == pytest.approx(second)
    assert judged.cliff.written == pytest.approx(3000 * second, rel=0.08)
    assert judged.is_steady
    assert judged.mean == pytest.approx(900, rel=0.05)


def test_noise_alone_makes_no_cliff():
    assert not any(judge(series(lambda t: 500, noise=0.9, seed=s)).cliff for s in range(200))


@pytest.mark.parametrize(
    ("rate", "is_steady"),
    [
        pytest.param(lambda t: 500, True, id="flat"),
        pytest.param(lambda t: 900 if t % 4 < 1.6 else 100, True, id="a quick sawtooth"),
        pytest.param(lambda t: 20_000 if t < 0.8 else 500, True, id="one quick sample"),
        pytest.param(lambda t: 50 if 10 < t < 35 else 500, True, id="an early dip"),
        pytest.param(lambda t: 50 if 40 < t < 68 else 500, False, id="a late dip"),
        pytest.param(lambda t: 0 if 50 < t < 58 else 500, False, id="a stall"),
        pytest.param(lambda t: 1000 - 10 * t, False, id="a slope"),
        pytest.param(falling_at(20, 500, 1500), True, id="a step up"),
        pytest.param(falling_at(20, 500, 400), True, id="a small step"),
    ],
)
def test_what_is_no_cliff(rate, is_steady):
    judged = judge(series(rate))
    assert (judged.cliff, judged.is_steady) == (None, is_steady)


@pytest.mark.parametrize(
    ("rounds", "is_steady"),
    [
        ([100, 91, 110, 99, 100], True),  # a range of 19%
        ([100, 90, 111, 99, 100], False),  # 21%
        ([104.5, 102.25, 100, 97.75, 95.5], True),  # a drift of 9%
        ([105.5, 102.75, 100, 97.25, 94.5], False),  # 11%
        ([94.5, 97.25, 100, 102.75, 105.5], False),
    ],
)
def test_each_limit_decides_by_itself(rounds, is_steady):
    judged = judge(series(lambda t: 100 if t < 40 else rounds[int((t - 40) // 8)]))
    assert judged.rounds == pytest.approx(rounds)
    assert judged.is_steady == is_steady


def test_too_little_time_is_never_steady():
    assert judge(series(lambda t: 500, seconds=10.5)).is_steady
    assert not judge(series(lambda t: 500, seconds=9.5)).is_steady
    assert not judge([(0.01, 16)]).is_steady
    late = judge(series(falling_at(76)))
    assert late.cliff
    assert not late.is_steady


def test_a_second_cliff_in_the_window_is_not_steady():
    assert not judge(series(lambda t: 3000 if t < 20 else 900 if t < 65 else 300)).is_steady


def row(experiment, name, x, metric, value, unit="1/s", spread=0.0):
    return Row(
        experiment, name, x, metric, unit, value, value * (1 - spread), value * (1 + spread), 5
    )


def drive(rates=(3500, 3300, 600e3, 550e3), write=None, cpu=(), depths=None, capacity=10**12):
    """`rates` are a datasheet's four. `cpu` has the places of those that the CPU limited."""
    rows = [
        row("timeline", "writes", t, "written", total) for t, total in write or series(flat(100))
    ]
    rows += depths or [row("depth", "read", 2**i, "iops", min(2**i, 32) * 1e4) for i in range(9)]
    for place, (figure, rate) in enumerate(zip(figures.DATASHEET, rates, strict=True)):
        where = figure.experiment, figure.series, 0
        value, unit = (rate / 1.048576, "MiB/s") if place < 2 else (rate, "1/s")
        rows += [row(*where, figure.metric, value, unit)] if rate else []
        rows += [row(*where, "cpu_busy", 97 if place in cpu else 30)]
    parameters = {"past_any_cache": past_any_cache(capacity, used=0)}
    about = {"machine": {}, "skipped": [], "parameters": parameters}
    return Results(rows + figures.rows_of_rounds(rows), about)


def flat(rate):
    return lambda t: rate


def said(results, free=900 * GIB):
    """The table's lines by their labels, and all that stands before the classes as one line."""
    text = "\n".join(report(results, CLASSES, Room(Path("/mnt/my drive"), free, "room is short")))
    own = text.partition("\nClass ")[0]
    return {line[:16].strip(): line for line in own.splitlines()}, " ".join(own.split())


def on_the_page(results):
    lab = program_of(ROOTS)
    timeline = next(each for each in lab.experiments if each.name == "timeline")
    return findings.answer(Machine("", {lab.name: results}), lab, timeline, timeline.findings[0])[0]


@pytest.mark.parametrize("name", CLASSES)
def test_each_class_is_its_own_nearest_and_is_credited(name):
    rates = [
        f.median(CLASSES[name]) * (1.048576 if f.metric == "bandwidth" else 1)
        for f in figures.DATASHEET
    ]
    results = drive(rates, series(flat(50)))
    assert f"nearest class is {name}: sequential read 1.0×" in said(results)[1]
    whole = " ".join(" ".join(report(results, CLASSES, Room(Path(), GIB, ""))).split())
    assert CLASSES[name].about["credit"] in whole
    assert CLASSES[name].about["sources"]


@pytest.mark.parametrize(
    ("rates", "cpu", "name"),
    [
        pytest.param((14_000, 12_000, 280e3, 250e3), (2, 3), "nvme-gen5", id="14 GB/s, few cores"),
        pytest.param((7450, 6900, 280e3, 250e3), (2, 3), "nvme-gen4", id="Gen4, few cores"),
        pytest.param((3500, 3000, 90e3, 80e3), (2, 3), "nvme-gen3", id="Gen3, a slow core"),
        pytest.param((7000, 1500, 1300e3, 1200e3), (1,), "nvme-gen4", id="writes are encrypted"),
        pytest.param((240, 230, 520, 700), (), "hdd", id="heads that cross only the file"),
        pytest.param((3380, 143, 80e3, 12e3), (), None, id="Btrfs"),
        pytest.param((14_000, 12_000, 280e3, 250e3), (), None, id="14 GB/s, and slow at random"),
        pytest.param((5000, 3000, 600e3, 550e3), (), None, id="too fast for Gen3's interface"),
        pytest.param((50_000, 40_000, 6e6, 6e6), (), None, id="an array"),
        pytest.param((20, 10, 1500, 30), (), None, id="a memory card"),
        pytest.param((550, 500, 95e3, 85e3), (0, 1, 2, 3), None, id="all four are bounds"),
        pytest.param((550, 500, 95e3, 85e3), (0, 2, 3), None, id="three are bounds"),
        pytest.param((560, 530, 900e3, 800e3), (2, 3), None, id="bounds above the class"),
        pytest.param((0, 3300, 600e3, 550e3), (), None, id="a figure is missing"),
    ],
)
def test_a_class_is_named_only_if_it_is_near_and_the_cpu_never_pulls_it_down(rates, cpu, name):
    table, text = said(drive(rates, cpu=cpu))
    assert (f"The nearest class is {name}:" if name else "No class") in text
    for place, figure in enumerate(figures.DATASHEET):
        assert ("at least" in table.get(figure.label, "")) == (place in cpu)


def test_a_cache_that_is_still_full_does_not_pull_the_class_down():
    text = said(drive((7400, 1500, 1300e3, 1400e3), series(falling_at(30, 6500, 1400))))[1]
    assert "The nearest class is nvme-gen4" in text


def test_no_class_is_named_for_io_that_may_not_have_reached_a_disk():
    results = drive()
    reason = "only the check that direct I/O reached a disk: the disk keeps no statistics"
    results.about["skipped"] = [{"experiment": "random", "series": "read", "reason": reason}]
    text = said(results)[1]
    assert "not known whether the I/O reached a disk: the disk keeps no statistics." in text
    assert "nearest class" not in text


def samsung_980(size, seconds):
    """2,500 MB/s for 160 GB and then 500, for as long as that size and that time allow."""
    fast, slow, cache = 2500e6 / MIB, 500e6 / MIB, 160e9 / MIB
    whole = min(size / MIB, cache) / fast + max(size / MIB - cache, 0) / slow
    return series(falling_at(cache / fast, fast, slow), min(seconds, whole))


def test_a_cache_is_not_called_sustained_and_the_command_given_settles_it():
    results = drive((3500, 2500, 500e3, 480e3), samsung_980(64 * GIB, 80))
    table, text = said(results)
    assert "sustained" not in text
    assert "steady" not in text
    assert "burst" in table["Long write"]
    assert "burst" in table["Sequential write"]
    assert on_the_page(results) == "cannot tell"

    words = shlex.split(text.partition("This would settle it: ")[2])
    given = dict(zip(words[2::2], words[3::2], strict=True))
    assert given["--dir"] == "/mnt/my drive"
    size, seconds = int(given["--size"].removesuffix("G")) * GIB, 20 * int(given["--minutes"])
    results = drive((3500, 2500, 500e3, 480e3), samsung_980(size, seconds))
    table, text = said(results)
    assert "the drive sustained 500 MB/s" in text
    assert "burst" not in table["Long write"]
    assert "burst" in table["Sequential write"]
    assert "--size" not in text
    assert on_the_page(results) == "yes"


@pytest.mark.parametrize(
    ("written", "capacity", "is_sustained"),
    [(510e9, 10**12, True), (490e9, 10**12, False), (510e9, None, False), (2.3e12, None, True)],
)
def test_without_a_cliff_it_takes_half_the_drive_to_rule_a_cache_out(
    written, capacity, is_sustained
):
    results = drive(write=series(flat(3147), written / MIB / 3147), capacity=capacity)
    table, text = said(results)
    assert ("sustained 3,300 MB/s" in text) == is_sustained
    assert ("burst" not in table["Sequential write"]) == is_sustained
    assert ("--size" not in text) == is_sustained


def test_a_write_that_never_settles_or_has_no_room_is_told_what_to_do():
    text = said(drive(write=series(falling_at(76))))[1]
    assert "did not settle" in text
    assert "sustained" not in text
    text = said(drive(), free=100 * GIB)[1]
    assert "a write of 466 GiB to settle it, and room is short" in text
    assert "--size 90G" in text


@pytest.mark.parametrize(
    ("metrics", "how"),
    [
        ({"cpu_busy": 97, "threads": 4}, "4 threads were on a core 97% of the time"),
        ({"cpu_busy": 45, "cpu_wait": 50}, "waiting for one 50%"),
        ({"cpu_busy": 10, "busiest_core": 99}, "a core or the CPU quota was 99% used"),
        ({"cpu_busy": 60, "cpu_wait": 10, "busiest_core": 75}, None),
    ],
)
def test_the_cpu_is_named_when_a_thread_or_a_core_hardly_slept(metrics, how):
    results = drive()
    for at in (("random", "read", 0), ("depth", "read", 32)):
        results.rows[:0] = [row(*at, *each) for each in metrics.items()]
    table, text = said(results)
    assert ("at least" in table["Random read"]) == bool(how)
    assert (how or "saturate at 32 requests") in text
    assert ("at 32 in flight, the CPU was the limit" in text) == bool(how)


@pytest.mark.parametrize(
    ("rate", "spread", "sentence"),
    [
        (lambda depth: min(depth, 16), 0.01, "saturate at 16 requests"),
        (lambda depth: min(depth, 16), 0.45, "saturate at 8 to 16 requests"),
        (lambda depth: min(depth, 16), 0.99, "is unknown: the repeats differ too much"),
        (lambda depth: depth, 0.01, "still gaining at 256"),
        (lambda depth: 100, 0.01, "does not make random reads faster"),
    ],
)
def test_the_depth_that_saturates_is_given_only_as_far_as_it_is_known(rate, spread, sentence):
    depths = [row("depth", "read", 2**i, "iops", rate(2**i), spread=spread) for i in range(9)]
    assert sentence in said(drive(depths=depths))[1]


def test_each_job_is_set_beside_the_faster_fio():
    rates = {"read": [90, 99], "fio-read": [50, 50], "fio-unbatched-read": [100, 100]}
    samples = [Sample("random", name, 0, "iops", values) for name, values in rates.items()]
    line = list(against_fio(samples))[1]
    assert line.split()[2:] == ["0.95", "0.90", "to", "0.99", "fio-unbatched-read"]


def test_the_default_size_leaves_half_the_room():
    sizes = [Room(Path(), free * MIB, "").default_size // MIB for free in (10**6, 21_000, 101)]
    assert sizes == [64 * 1024, 10 * 1024, 50]


WINDOWS = {
    "mnt/c": r"C:\134 /mnt/c 9p rw,noatime,aname=drvfs;path=C:\;uid=1000 0 0",
    "my drives/d": r"drvfsD0 /my\040drives/d virtiofs rw,relatime 0 0",
}


@pytest.mark.parametrize(
    ("kernel", "spare", "most", "default"),
    [
        ("6.1.0-18-amd64", {"mnt/c": 6}, 950, 64),
        ("6.6.87.2-microsoft-standard-WSL2", {"mnt/c": 6}, 3, 1),
        ("6.6.87.2-microsoft-standard-WSL2", {"mnt/c": 800}, 400, 4),
        ("6.6.87.2-microsoft-standard-WSL2", {"mnt/c": 800, "my drives/d": 10}, 5, 2),
        ("6.6.87.2-microsoft-standard-WSL2", {}, 1, 0.5),
        ("6.10.14-linuxkit", {}, 1, 0.5),
    ],
)
def test_a_disk_that_grows_on_the_hosts_is_not_taken_at_its_word(
    kernel, spare, most, default, tmp_path, monkeypatch
):
    for folder in ("proc/self", "proc/sys/kernel", "home", *spare):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "proc/sys/kernel/osrelease").write_text(kernel)
    mounts = ["/dev/sdc / ext4 rw 0 0", *(WINDOWS[each] for each in spare)]
    (tmp_path / "proc/self/mounts").write_text("\n".join(mounts))
    free = {tmp_path / each: gib * GIB for each, gib in (spare | {"home": 950}).items()}
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=free[path]))
    room = room_under(tmp_path / "home", tmp_path)
    assert (room.most, room.default_size) == (most * GIB, default * GIB)
    with pytest.raises(CourseError, match="does not fit"):
        ask_to_write(most * GIB + MIB, 0, room, yes=True)


@pytest.mark.parametrize(
    ("gib", "typed", "yes", "goes_on"),
    [
        (4, None, False, True),
        (5, None, False, False),
        (5, None, True, True),
        (5, "y\n", False, True),
        (5, "\n", False, False),
        (5, "", False, False),
    ],
)
def test_it_asks_before_it_writes_more_than_a_few_gib(gib, typed, yes, goes_on, monkeypatch):
    terminal = SimpleNamespace(isatty=lambda: typed is not None, readline=lambda: typed)
    monkeypatch.setattr("sys.stdin", terminal)
    with nullcontext() if goes_on else pytest.raises(CourseError, match=r"--yes|nothing was"):
        ask_to_write(GIB, gib * GIB, Room(Path(), 10 * GIB, ""), yes=yes)
