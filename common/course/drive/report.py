"""What ./lab drive says in the terminal."""

import statistics
import textwrap
from collections.abc import Iterator

from course.drive import figures, long_write
from course.drive.classes import likeness
from course.drive.figures import DATASHEET, FIGURES, Figure, in_words
from course.drive.room import Room
from course.measuring.program import Sample
from course.reporting import steadiness
from course.reporting.cautions import busy_machine
from course.reporting.results import Results
from course.reporting.steadiness import Steadiness

_WIDTH = 100
_NEAR_BEST = 0.9
_VAGUEST = 4  # the deepest over the shallowest depth that may be the one that saturates


def _is_burst(figure: Figure, mine: Results, judged: Steadiness) -> bool:
    if figure not in (figures.SEQUENTIAL_WRITE, figures.LONG_WRITE):
        return figure == figures.RANDOM_WRITE  # which is never kept up for long enough to tell
    is_above = figure.median(mine) > (1 + steadiness.MOST_RANGE) * judged.mean
    return is_above or not long_write.is_sustained(judged, mine)


def _value(figure: Figure, results: Results) -> str:
    if not (row := figure.row(results)):
        return "-"
    bound = "at most " if figure in figures.LATENCIES else "at least "
    return bound * bool(figure.cpu_limit(results)) + in_words(row.median, row.unit)


def _aligned(lines: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for label, *cells in lines:
        yield "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
    yield ""


def _own_table(mine: Results, judged: Steadiness) -> Iterator[str]:
    lines = [["", "This drive", "Spread", "Threads", ""]]
    for figure in FIGURES:
        if row := figure.row(mine):
            has_spread = row.repeats > 1 and row.median
            spread = f"{(row.max - row.min) / row.median:.0%}" if has_spread else "-"
            threads = f"{figure.median(mine, 'threads') or 1:.0f}"
            mark = "burst" * _is_burst(figure, mine, judged)
            lines.append([figure.label, _value(figure, mine), spread, threads, mark])
    return _aligned(lines)


def _class_table(classes: dict[str, Results]) -> Iterator[str]:
    lines = [[name, *(_value(f, results) for f in DATASHEET)] for name, results in classes.items()]
    return _aligned([["Class", *(figure.label for figure in DATASHEET)], *lines])


def _saturation(mine: Results) -> Iterator[str]:
    rows = [r for r in mine.rows if (r.experiment, r.series, r.metric) == ("depth", "read", "iops")]
    if len(rows) < 2:
        return
    rows.sort(key=lambda row: row.x)
    best = max(rows, key=lambda row: row.median)
    knee = next(row for row in rows if row.median >= _NEAR_BEST * best.median)
    first = next(row for row in rows if row.max >= knee.min)
    unknown = "The depth that saturates the drive is unknown"
    if Figure("", "depth", "read", "iops", knee.x).cpu_limit(mine):
        yield f"{unknown}: at {knee.x:g} in flight, the CPU was the limit."
    elif knee is rows[-1]:
        yield f"Random reads were still gaining at {knee.x:g} requests in flight."
    elif knee.x > _VAGUEST * first.x:
        yield f"{unknown}: the repeats differ too much. Try again when the drive is otherwise idle."
    elif knee is rows[0]:
        yield "More than one request in flight does not make random reads faster."
    else:
        depths = f"{first.x:g} to " * (first is not knee) + f"{knee.x:g}"
        yield f"Random reads saturate at {depths} requests in flight. More only add latency."


def _cpu(mine: Results) -> Iterator[str]:
    if limits := [f"{f.label.lower()} ({how})" for f in FIGURES if (how := f.cpu_limit(mine))]:
        yield f"The drive may do better where the CPU was the limit: {'; '.join(limits)}."


def _doubts(mine: Results) -> list[str]:
    """Why it is not known that the I/O reached a disk: the remarks on series that have figures."""
    measured = {(row.experiment, row.series) for row in mine.rows}
    remarks = [s for s in mine.about["skipped"] if (s["experiment"], s["series"]) in measured]
    return [remark["reason"] for remark in remarks if "reached a disk: " in remark["reason"]]


def _reach_and_class(mine: Results, classes: dict[str, Results]) -> Iterator[str]:
    if doubts := _doubts(mine):
        yield (
            f"It is not known whether the I/O reached a disk: {doubts[0].partition(': ')[2]}. The "
            "figures may be a cache's, so no class is named."
        )
    elif classes:
        yield likeness(mine, classes)


def _cautions(mine: Results) -> Iterator[str]:
    facts = mine.about["machine"]
    if busy := busy_machine(facts):
        yield f"Warning: {busy}."
    if facts.get("virtual"):
        yield "This is a virtual machine, so the host's cache and limits are part of the drive."
    for reason in dict.fromkeys(skip["reason"] for skip in mine.about["skipped"]):
        if reason not in _doubts(mine):
            yield f"Skipped in part: {reason}."


def against_fio(samples: list[Sample]) -> Iterator[str]:
    """Each job beside whichever of fio's settings did it faster."""
    lines = [["", "Over fio's best", "Range of the pairs", "Its series"]]
    for figure in FIGURES:
        rates = {
            sample.series: sample.values
            for sample in samples
            if sample.experiment == figure.experiment and sample.metric in ("iops", "bandwidth")
        }
        ratios = {
            rival: [a / b for a, b in zip(rates[figure.series], rates[rival], strict=True)]
            for rival in (f"fio-{figure.series}", f"fio-unbatched-{figure.series}")
            if rival in rates and figure.series in rates
        }
        if ratios:
            median, rival = min((statistics.median(each), name) for name, each in ratios.items())
            span = f"{min(ratios[rival]):.2f} to {max(ratios[rival]):.2f}"
            lines.append([figure.label, f"{median:.2f}", span, rival])
    if len(lines) > 1:
        yield from _aligned(lines)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def report(mine: Results, classes: dict[str, Results], room: Room) -> Iterator[str]:
    facts, judged = mine.about["machine"], figures.steadiness_of(mine.rows)
    stack = " on ".join(filter(None, map(facts.get, ("filesystem", "layers", "device"))))
    yield f"\n{stack}, through {facts.get('engine')}\n"
    yield from _own_table(mine, judged)
    sentences = [*_reach_and_class(mine, classes), *_cpu(mine), *_saturation(mine)]
    yield from map(_wrapped, [*sentences, *_cautions(mine), *long_write.sentences(judged, mine)])
    if not long_write.is_sustained(judged, mine):
        sentence, command = long_write.advice(judged, mine, room)
        yield from (_wrapped(sentence), command)
    yield ""
    if classes:
        yield from _class_table(classes)
        yield "The classes are makers' best figures, from:"
        for name, results in classes.items():
            yield _wrapped(f"{name}: {results.about['credit']}", "  ")
        yield ""
