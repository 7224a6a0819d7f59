"""The figures of a report: where each stands in the rows, and whether the CPU held it back."""

from dataclasses import dataclass, replace

from course.reporting import wording
from course.reporting.results import Results, Row
from course.reporting.steadiness import ROUNDS, Steadiness, judge

PROGRAM = "drive"
CPU_LIMIT_PERCENT = 85
_CPU_METRICS = ("cpu_busy", "cpu_wait", "busiest_core", "threads")
_MEGABYTES_IN_MIB = 2**20 / 1e6


@dataclass(frozen=True)
class Figure:
    label: str
    experiment: str
    series: str
    metric: str
    x: float = 0

    def row(self, results: Results, metric: str = "") -> Row | None:
        wanted = (self.experiment, self.series, self.x, metric or self.metric)
        rows = (r for r in results.rows if (r.experiment, r.series, r.x, r.metric) == wanted)
        return next(rows, None)

    def median(self, results: Results, metric: str = "") -> float:
        """0 if there is no such row."""
        return row.median if (row := self.row(results, metric)) else 0

    def cpu_limit(self, results: Results) -> str | None:
        """How the processor held the figure back, if it did. The drive may then do better."""
        busy, wait, core, threads = (self.median(results, metric) for metric in _CPU_METRICS)
        if busy + wait >= CPU_LIMIT_PERCENT:
            who = f"{threads:.0f} threads were" if threads > 1 else "its thread was"
            waiting = f" and waiting for one {wait:.0f}%" * (wait >= 5)
            return f"{who} on a core {busy:.0f}% of the time{waiting}"
        if core >= CPU_LIMIT_PERCENT:
            return f"with the kernel's own work, a core or the CPU quota was {core:.0f}% used"
        return None


def in_words(value: float, unit: str = "MiB/s") -> str:
    """In a datasheet's units, since that is what the reader will hold it against."""
    if unit == "MiB/s":
        return f"{wording.number(value * _MEGABYTES_IN_MIB)} MB/s"
    return wording.figure(value, unit).replace("/s", " IOPS")


SEQUENTIAL_READ = Figure("Sequential read", "sequential", "read", "bandwidth")
SEQUENTIAL_WRITE = Figure("Sequential write", "sequential", "write", "bandwidth")
RANDOM_READ = Figure("Random read", "random", "read", "iops")
RANDOM_WRITE = Figure("Random write", "random", "write", "iops")
DATASHEET = [SEQUENTIAL_READ, SEQUENTIAL_WRITE, RANDOM_READ, RANDOM_WRITE]
LONG_WRITE = Figure("Long write", "sequential", "long-write", "bandwidth")
LATENCIES = [
    Figure("Read at depth 1", "latency", "read", "mean_latency"),
    Figure("Write at depth 1", "latency", "write", "mean_latency"),
    Figure("Write and sync", "latency", "synced-write", "mean_latency"),
]
FIGURES = [*DATASHEET, LONG_WRITE, *LATENCIES]


def steadiness_of(rows: list[Row]) -> Steadiness:
    totals = [row for row in rows if (row.experiment, row.metric) == ("timeline", "written")]
    return judge([(row.x, row.median) for row in totals])


def rows_of_rounds(rows: list[Row]) -> list[Row]:
    """What the judgement adds to the program's rows: each round, and the long write's figure."""
    judged = steadiness_of(rows)
    rates = [round(rate, 1) for rate in judged.rounds]
    middles = [judged.window_start + (i + 0.5) * judged.round_seconds for i in range(ROUNDS)]
    added = [
        Row("timeline", "rounds", round(middle, 6), "bandwidth", "MiB/s", rate, rate, rate, 1)
        for middle, rate in zip(middles, rates, strict=True)
    ]
    ordered = sorted(rates)
    median, least, most = ordered[ROUNDS // 2], ordered[0], ordered[-1]
    where = LONG_WRITE.experiment, LONG_WRITE.series
    added.append(Row(*where, 0, "bandwidth", "MiB/s", median, least, most, ROUNDS))
    return added + [
        replace(row, experiment=where[0], series=where[1], x=0, repeats=ROUNDS)
        for row in rows
        if row.experiment == "timeline" and row.metric in _CPU_METRICS
    ]
