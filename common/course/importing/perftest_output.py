"""Reads what perftest's programs print: ib_write_bw, ib_send_lat and the rest."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from course.importing.perftest_context import CLEARING_UP, context_of
from course.importing.sample import RefusedError, Sample, fingerprint, supported

TITLE = re.compile(
    r"^[ \t]*(Send(?:_imm)?|RDMA_Write(?:_imm)?|RDMA_Read|Atomic \w+)"
    r"((?: Bidirectional| Multicast| Post List)*) (BW|Latency)((?: forwarding| Multicast)*)"
    r" Test[ \t]*$",
    re.M,
)
FAILURE = re.compile(
    r"^\s*((?:Completion with error|Failed|Couldn't|Unable to|ethernet_read|"
    r"Did not detect|IB device \S+ not found).*)",
    re.M,
)
_MIXED = "client and server are mixed in this file; keep the client's output alone"
_OPERATIONS = {"atomic fetch_and_add": "fetch-add", "atomic cmp_and_swap": "compare-swap"}
# Its MB is a MiB, and its Gb is 10^9 bits.
_COLUMNS = {
    "BW average[MB/sec]": ("bandwidth", 1.0),
    "BW average[MiB/sec]": ("bandwidth", 1.0),
    "BW average[Gb/sec]": ("bandwidth", 1e9 / 8 / 2**20),
    "MsgRate[Mpps]": ("message_rate", 1e6),
    "t_typical[usec]": ("p50", 1.0),
    "t_avg[usec]": ("mean_latency", 1.0),
    "99% percentile[usec]": ("p99", 1.0),
    "99.9% percentile[usec]": ("p99.9", 1.0),
}
_ONE_SAMPLE = re.compile(r"(t_min|t_max|t_typical|.* percentile)\[usec\]")
_HEADING = re.compile(r"#\w+|(?:BW \w+|[\d.]+% percentile|\w+) ?\[[^]]+\]|tps average")


@dataclass
class _Run:
    title: re.Match[str]
    others: list[str]  # the lines that are in neither its header nor its table
    header: list[str] = field(default_factory=list)
    rows: list[dict[str, float]] = field(default_factory=list)


_Lines = list[tuple[int, str]]  # with their numbers, and single spaces


def _row(number: int, line: str, headings: list[str]) -> dict[str, float]:
    cells = line.split()
    if len(cells) != len(headings) or not all(re.fullmatch(r"\d+(\.\d+)?", c) for c in cells):
        raise RefusedError(
            f"line {number} should have {len(headings)} plain numbers, as its heading has"
        )
    return dict(zip(headings, map(float, cells), strict=True))


def _read_run(run: _Run, lines: _Lines) -> list[str]:
    """Returns the lines after its end, which belong to the next run if there is one."""
    headings: list[str] = []
    is_in_header, is_closed, is_share, may_repeat = True, False, False, True
    after: list[str] = []
    for number, line in lines:
        if line.startswith("#bytes"):
            if not may_repeat:
                raise RefusedError(_MIXED)
            headings, is_in_header, may_repeat = _HEADING.findall(line), False, False
        elif line.startswith("-----"):
            is_in_header, is_closed = False, bool(run.rows)
        elif line in ("Local results:", "Remote results:"):  # --report-both: the total's two parts
            is_share = may_repeat = True
        elif line == "#, cycles":
            raise RefusedError("with -C its times are in cycles, whatever its heading says")
        elif re.fullmatch(r"#, usec|\d+, [\d.e+-]+", line):  # -H or -U, and then a heading again
            may_repeat, is_closed = True, False
        elif headings and not is_closed and line.split(" ")[0].isdigit():
            run.rows.append(_row(number, line, headings))
        elif not (is_share and re.fullmatch(r"[\d. ]+", line)):
            (run.header if is_in_header else after if is_closed else run.others).append(line)
    if len({row["#bytes"] for row in run.rows}) < len(run.rows):
        raise RefusedError("its table repeats a size, as with --run_infinitely; use --duration")
    if not is_closed:
        raise RefusedError(
            "the run was interrupted: its table has no rows, or no closing line of dashes"
        )
    run.others += filter(CLEARING_UP.fullmatch, after)
    return [line for line in after if not CLEARING_UP.fullmatch(line)]


def _runs(text: str) -> list[_Run]:
    text = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", text)  # a terminal's colours
    lines = [(number, " ".join(line.split())) for number, line in enumerate(text.split("\n"), 1)]
    titles = [(number, title) for number, line in lines if (title := TITLE.fullmatch(line))]
    bodies = [
        lines[start : end - 1]
        for (start, _), (end, _) in pairwise([*titles, (len(lines) + 1, None)])
    ]
    # Two ends that write to one file give each result twice, often with their lines in turns.
    tables = [sum(line.startswith("#bytes") for _, line in body) for body in bodies]
    servers = text.count("Waiting for client to connect")
    if 0 < servers < len(titles) or (0 in tables and sum(tables) >= len(titles)):
        raise RefusedError(_MIXED)
    runs, before = [], [line for _, line in lines[: titles[0][0] - 1]]
    for (_, title), body in zip(titles, bodies, strict=True):
        runs.append(run := _Run(title, before))
        before = _read_run(run, body)
    runs[-1].others += before
    return runs


def _check_arithmetic(row: dict[str, float], values: dict[str, float]) -> None:
    size = row["#bytes"]
    if "message_rate" in values:
        # The columns have two decimals and six, and 0.01 Gb/s is over 1 MiB/s.
        rounding = (1.2 if "BW average[Gb/sec]" in row else 0.01) + size / 2**20
        implied = values["message_rate"] * size / 2**20
        if not math.isclose(values["bandwidth"], implied, rel_tol=0.06, abs_tol=rounding):
            raise RefusedError(
                f"at {size:.0f} bytes its message rate means {implied:.4g} MiB/s, and its "
                f"bandwidth is {values['bandwidth']:.4g}"
            )
    if "p50" in values and not row.get("t_min[usec]", 0) <= values["p50"] <= row.get(
        "t_max[usec]", math.inf
    ):
        raise RefusedError(f"at {size:.0f} bytes its t_typical is not between t_min and t_max")


def _is_in_cycles(row: dict[str, float]) -> bool:
    """Under -C the heading still says usec, but each of these is a whole count, or half of one."""
    times = [value for name, value in row.items() if _ONE_SAMPLE.fullmatch(name)]
    return bool(times) and all((2 * time).is_integer() for time in times)


def _samples(run: _Run) -> list[Sample]:
    operation = run.title[1].lower().removeprefix("rdma_").replace("_imm", "-imm")
    operation = _OPERATIONS.get(operation, operation)
    is_latency = run.title[3] == "Latency"
    workload = {"test": f"{operation}-{'lat' if is_latency else 'bw'}"}
    if modes := (run.title[2] + run.title[4]).replace(" Post List", "").split():
        workload["mode"] = "-".join(modes).lower()
    context = context_of(
        run.header, run.others, fingerprint([run.others, run.rows]), is_latency=is_latency
    )
    emulated = context.setting.get("device", "").startswith(("rxe", "siw"))

    if all(map(_is_in_cycles, run.rows)) and any(row.get("t_max[usec]") for row in run.rows):
        raise RefusedError("its times are whole or half cycles, as with -C, and not microseconds")

    samples = []
    for row in run.rows:
        values = {name: row[key] * scale for key, (name, scale) in _COLUMNS.items() if key in row}
        if is_latency and "p50" not in values:
            raise RefusedError("a latency test with --duration gives no median; use --iters")
        if not is_latency and "bandwidth" not in values:
            raise RefusedError("its table has no column of average bandwidth in a known unit")
        if not values["p50" if is_latency else "bandwidth"]:
            raise RefusedError("a result is 0, as when perftest cannot calibrate its clock")
        _check_arithmetic(row, values)
        values = supported(values, row.get("#iterations", 0))
        whole = workload | context.workload | {"size": f"{row['#bytes']:.0f}"}
        samples.append(
            Sample("perftest", operation, whole, context.details, context.setting, values, emulated)
        )
    return samples


def read_perftest(text: str) -> list[Sample]:
    if failure := FAILURE.search(text):
        raise RefusedError(f"the run failed: {failure[1].strip()[:200]}")
    return [sample for run in _runs(text) for sample in _samples(run)]
