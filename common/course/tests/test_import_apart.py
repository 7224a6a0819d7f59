"""Which runs are repeats of one another, and which forms of a good run are read.

outputs/endings.json has reports of fio 3.33, without the keys that nothing reads.
"""

import json
import re

import pytest
from test_import import report_of, text_of, with_reads

from course.importing.filing import import_files
from course.importing.fio_output import read_fio
from course.importing.perftest_output import read_perftest
from course.importing.sample import RefusedError
from course.reporting.results import load_results
from course.roots import Roots

DASHES = "-" * 87 + "\n"
LATENCY, WRITE = re.findall(r"(?s)-+\n +\S+ \w+ Test\n.*?#bytes.*?\n-+\n", text_of("perftest.txt"))[
    :2
]
AGAIN = WRITE.replace("49.30", "49.31").replace("QPN 0x0013", "QPN 0x0099")
GPU = "initializing CUDA\n[pid = {0}, dev = {1}] device name = [A]\nallocated GPU buffer at 0x{0}\n"
IN_CYCLES = " 2 200 45374.00 511988.50 47113.50 59467.10 9282.99 456851.50 511988.50"  # by -C
FREED = "deallocating GPU buffer 00007f0000000000\ndestroying current CUDA Ctx\n"


@pytest.fixture
def filed(tmp_path, monkeypatch):
    """Imports each text by itself, and gives the number of repeats at each point, by lab."""
    monkeypatch.setattr("course.importing.filing.draw_plots", lambda *_: tmp_path)
    roots = Roots(Roots.from_environment().source, tmp_path, tmp_path)

    def file(*texts):
        for text in texts:
            (tmp_path / "run").write_text(text)
            import_files(roots, [tmp_path / "run"], "new")
        return {
            table.stem[:3]: [
                row.repeats
                for row in load_results(table.parent, table.stem).rows
                if row.metric == "bandwidth"
            ]
            for table in tmp_path.glob("data/new/*.csv")
        }

    return file


def in_header(line):
    return AGAIN.replace(" Link type", f" {line}\n Link type")


@pytest.mark.parametrize(
    "other",
    [
        GPU.format(1, 0) + AGAIN + FREED,
        AGAIN + FREED,
        "allocated mmap buffer of size 131072 at 0x7f00\n" + AGAIN,
        in_header("Use ROCm memory : ON"),
        in_header("A new setting   : 7"),
        in_header("Some new mode is in use."),
        "$ ib_write_bw --rate_limit=10 server\n" + AGAIN,
    ],
    ids=range(7),
)
def test_another_workload_of_perftest_s_is_no_lab_s_even_if_it_comes_first(other, filed):
    assert filed(other) == {"imp": [1]}
    assert filed(WRITE) == {"imp": [1], "305": [1]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rxe0", "rxe1"),
        ("relax order: ON", "relax order: OFF"),
        ("API     : OFF", "API     : ON"),
        ("GID index       : 1", "GID index       : 0"),
        ("Link type       : Ethernet", "Link type       : IB"),
        ("QPs\t : OFF", "QPs\t : ON"),
        ("02:01\n-", "02:02\n-"),
        (" local address", "Something has been turned off\n local address"),
    ],
)
def test_perftest_in_another_setting_has_repeats_of_its_own(old, new, filed):
    others = [text.replace(old, new) for text in (WRITE, AGAIN)]
    assert filed(WRITE, *others, others[0]) == {"305": [1], "imp": [2]}


@pytest.mark.parametrize(
    "again",
    [
        AGAIN,
        AGAIN.expandtabs().replace("\n", "\r\n").replace("rxe0", "\x1b[1mrxe0\x1b[0m"),
        in_header("Use ROCm memory : OFF").replace("200 ", "500 "),
        "=== run 2 ===\nann@gpu-1:~$ ib_write_bw -F -d rxe0 -n 200 gpu-2\n"
        + AGAIN
        + "ann@gpu-1:~$",
        AGAIN.replace(" 65536", "Conflicting CPU frequency values detected: 1 != 2\n 65536"),
    ],
    ids=range(5),
)
def test_the_same_run_of_perftest_is_a_repeat(again, filed):
    assert filed(WRITE, again) == {"305": [2]}


@pytest.mark.parametrize(
    "said",
    [
        ["\x1b[31mThe QP failed to accept HW rate limit, providing SW rate limit \x1b[0m"] * 2,
        [" Setting burst size to tx depth = 128"] * 2,
        [f"$ ib_write_bw --rate_limit {rate} server" for rate in (2.5, 7.5)],
        [f"$ ib_write_bw --rate_limit 5 --rate_units {unit} server" for unit in "Mg"],
    ],
    ids=range(4),
)
def test_runs_whose_rates_may_differ_are_no_repeats_and_no_lab_s(said, filed):
    assert filed(f"{said[0]}\n{WRITE}", f"{said[1]}\n{AGAIN}") == {"imp": [1, 1]}


def test_runs_at_one_known_rate_are_repeats(filed):
    said = "$ ib_write_bw --rate_limit=5 server\n Setting burst size to tx depth = 128\n"
    assert filed(said + WRITE, said + AGAIN) == {"imp": [2]}


def test_in_one_file_each_run_has_its_own_messages(filed):
    runs = [GPU.format(pid, device) + WRITE + FREED for pid, device in ((1, 0), (2, 0), (3, 1))]
    assert filed(WRITE + "".join(runs) + AGAIN) == {"305": [2], "imp": [2, 1]}


def fio(iops, disk="sda", **options):
    return json.dumps(with_reads(iops, **options) | {"disk_util": [{"name": disk}] * bool(disk)})


@pytest.mark.parametrize(
    "options",
    [
        {"runtime": "400ms"},
        {"invalidate": "0"},
        {"fadvise_hint": "0"},
        {"a_new_option": "0"},
        {"a_new_option": "1"},
        {"norandommap": "1"},
        {"cpus_allowed": "1"},
        {"lat_percentiles": "1"},
        {"filename": "/dev/example"},
        {"directory": "/mnt/other"},
        {"disk": "sdb"},
    ],
    ids=str,
)
def test_fio_with_any_other_option_has_repeats_of_its_own(options, filed):
    runs = [fio(1000), fio(2000, **options), fio(3000, **options)]
    assert filed(*runs) == {"105": [1], "imp": [2]}


def test_the_same_job_is_a_repeat_however_it_is_named_and_spelt(filed):
    same = {"name": "b", "filename": "b.dat", "invalidate": "1", "bs": "4096", "write_bw_log": "b"}
    assert filed(fio(1000), fio(2000, **same), fio(3000, disk="")) == {"105": [3]}


def test_one_curve_is_of_one_device(filed):
    runs = [fio(1000), fio(2000, iodepth="16"), fio(3000, disk="sdb", iodepth="8")]
    assert filed(*runs) == {"105": [1, 1], "imp": [1]}


def test_a_set_without_settings_takes_further_repeats(filed, tmp_path):
    filed(fio(1000))
    about = json.loads((file := tmp_path / "data/new/105-uring-basics.json").read_text())
    del about["imported"][0]["setting"]
    file.write_text(json.dumps(about))
    assert filed(fio(1000), fio(2000)) == {"105": [2]}


def ending(name):
    return report_of("endings.json")[name]


@pytest.mark.parametrize(
    ("name", "directions"),
    [
        ("steady-state", "read"),
        ("latency-target", "read"),
        ("large-block", "read"),
        ("replay", "read write"),
        ("trimwrite", "write trim"),
        ("verify", "read write"),
        ("verify-loops", "read write"),
        ("verify-pattern", "read write"),
        ("verify-backlog", "write"),
    ],
)
def test_a_job_that_ends_by_itself_has_fio_s_figures(name, directions):
    (job,) = ending(name)["jobs"]
    rates = {each.series: each.values["iops"] for each in read_fio(json.dumps(ending(name)))}
    assert rates == {direction: job[direction]["iops"] for direction in directions.split()}


@pytest.mark.parametrize("name", ["exitall", "exitall-bare"])
def test_a_job_may_be_ended_by_another_but_not_by_nothing(name):
    report = ending(name)
    (sample,) = read_fio(json.dumps(report))
    assert sample.values["iops"] == pytest.approx(4000, 0.05)  # each was limited to 2000
    del report["jobs"][0]
    with pytest.raises(RefusedError, match="interrupted"):
        read_fio(json.dumps(report))


def test_a_steady_state_that_was_not_attained_ends_nothing():
    with pytest.raises(RefusedError, match="interrupted"):
        read_fio(json.dumps(ending("steady-state")).replace('"attained": 1', '"attained": 0'))


def test_groups_that_ran_at_once_are_not_taken_for_runs_alone():
    for name, expected in (("together", [True, True]), ("in-turn", [False, False])):
        assert ["beside" in s.workload for s in read_fio(json.dumps(ending(name)))] == expected


def table_of(run):
    return run[run.index(" #bytes") :]


@pytest.mark.parametrize("listings", [1, 2], ids=["-H", "-H -U"])
def test_a_histogram_is_passed_over(listings):
    heading = table_of(LATENCY).partition("\n")[0] + "\n"
    listed = heading + "#, usec\n1, 27.3\n2, 1.01612e+03\n" * listings + DASHES + heading
    assert read_perftest(LATENCY.replace(heading, listed)) == read_perftest(LATENCY)


def test_report_both_gives_the_total():
    total = WRITE.replace("BW Test", "Bidirectional BW Test")
    half = table_of(WRITE).replace("49.30", "24.65").replace("0.000789", "0.000394")
    parts = "".join(f"\n {side} results: \n{DASHES}{half}" for side in ("Local", "Remote"))
    first, second = read_perftest(total + parts + total)
    assert (first.values["bandwidth"], first.workload["mode"]) == (49.3, "bidirectional")
    assert first == second


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WRITE + table_of(WRITE), "client and server are mixed"),
        (WRITE[: WRITE.index(" #bytes")] * 2 + table_of(WRITE) * 2, "client and server are mixed"),
        (WRITE.removesuffix(DASHES) + table_of(WRITE).split("\n")[1], "--run_infinitely"),
        ("$ ib_send_lat -C server\n" + LATENCY, "cycles"),
        (re.sub(r"(?m)^ 64 .*", IN_CYCLES, LATENCY), "cycles"),
        (LATENCY.replace(" 64  ", "#, cycles\n 64  "), "cycles"),
    ],
    ids=range(6),
)
def test_a_form_that_cannot_be_trusted_is_named(text, cause):
    with pytest.raises(RefusedError, match=cause):
        read_perftest(text)
