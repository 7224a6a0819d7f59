"""A lab's ratios to its rivals, each with a confidence interval, from the stored pairs."""

import math
import statistics
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from course.catalog import Lab, Target
from course.errors import CourseError
from course.reporting.results import load_results
from course.roots import Roots, shown

CONFIDENCE = 0.95
FEWEST_PAIRS = 6  # with five, even the lowest and the highest hold the median only 94% of the time
_CPU = "cpu_per_op"
HEADER = ["Lab and series", "At", "Rival", "Ratio", "Standing", "Target", "CPU time", "Sittings"]


@dataclass(frozen=True)
class Ratio:
    median: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.low:.2f}-{self.high:.2f})"


def median_with_interval(ratios: list[float]) -> Ratio:
    """Each ratio is over the true median or under it, as a coin falls. Nothing else is assumed."""
    ordered, count = sorted(ratios), len(ratios)

    def chance_of(under: int) -> float:
        ways = math.lgamma(count + 1) - math.lgamma(under + 1) - math.lgamma(count - under + 1)
        return math.exp(ways - count * math.log(2))  # by logarithms, which suit any count

    at_most = accumulate(map(chance_of, range(count)))
    left_out = max(n for n, chance in enumerate(at_most) if 2 * chance <= 1 - CONFIDENCE)
    return Ratio(statistics.median(ordered), ordered[left_out], ordered[-1 - left_out])


def pairs_folder(roots: Roots, name: str) -> Path:
    return roots.data(name) / "pairs"


def key_of(target: Target, x: int, metric: str) -> str:
    """Of the stored `pairs`. Under it, the series and each of its rivals have their repeats."""
    return f"{target.series} {x} {metric}"


def _is_list_of_figures(values: object) -> bool:
    return (
        isinstance(values, list)
        and len(values) >= FEWEST_PAIRS
        and all(type(value) in (int, float) and 1e-30 < value < 1e30 for value in values)
    )


def _ratios(pairs: object, key: str, own: str) -> dict[str, Ratio]:
    """By rival. Empty if the point was skipped."""
    sides = pairs.get(key, {}) if isinstance(pairs, dict) else None
    if not isinstance(sides, dict) or not all(map(_is_list_of_figures, sides.values())):
        raise ValueError(
            f"under {key!r}, `pairs` must give each series at least {FEWEST_PAIRS} "
            "numbers over zero"
        )
    if len({len(values) for values in sides.values()}) > 1:
        raise ValueError(f"under {key!r}, the series do not have the same number of repeats")
    if not all(name.isprintable() and "|" not in name for name in sides):
        raise ValueError(f"under {key!r}, a series has a name that no lab would give it")
    return {
        rival: median_with_interval([a / b for a, b in zip(sides[own], theirs, strict=True)])
        for rival, theirs in sides.items()
        if rival != own and own in sides
    }


def _standing(ratio: Ratio, *, higher_is_better: bool) -> str:
    if ratio.low <= 1 <= ratio.high:
        return "level"
    return "ahead" if (ratio.low > 1) == higher_is_better else "behind"


def _against(sittings: list[Ratio], bound: float, *, higher_is_better: bool) -> str:
    """In bold if any sitting misses. Several give the range of their medians."""
    medians = sorted(ratio.median for ratio in sittings)
    text = f"{medians[0]:.2f} to {medians[-1]:.2f}" if len(sittings) > 1 else str(sittings[0])
    meets = medians[0] >= bound if higher_is_better else medians[-1] <= bound
    return text if meets else f"**{text}**"


def _row(lab: Lab, target: Target, x: int, sittings: list[object]) -> list[str] | None:
    (experiment,) = (each for each in lab.experiments if each.name == target.experiment)
    own, higher = target.series.partition("/")[2], experiment.better == "higher"
    rivals, ratios, cpu = [], [], []
    for pairs in sittings:
        if by_rival := _ratios(pairs, key_of(target, x, experiment.metric), own):
            strongest = (min if higher else max)(by_rival.items(), key=lambda it: it[1].median)[0]
            rivals.append(strongest)
            ratios.append(by_rival[strongest])
            if its_cpu := _ratios(pairs, key_of(target, x, _CPU), own).get(strongest):
                cpu.append(its_cpu)
    if not ratios:
        return None
    standings = {_standing(ratio, higher_is_better=higher) for ratio in ratios}
    return [
        f"{lab.number} `{target.series}`",
        str(x) if target.at else "",
        ", ".join(sorted(set(rivals))),
        _against(ratios, target.ratio, higher_is_better=higher),
        standings.pop() if len(standings) == 1 else "varies",
        f"{'at least' if higher else 'at most'} {target.ratio:g}",
        _against(cpu, target.cpu, higher_is_better=False) if cpu else "",
        str(len(ratios)),
    ]


def sittings_in(folder: Path, lab: Lab) -> list[dict[str, object]]:
    """The stored ones, oldest first. Each has its `pairs`, and the facts of its run."""
    if not (stored := load_results(folder, lab.name)):
        return []
    latest = dict(stored.about)
    earlier = latest.pop("earlier_sittings", [])
    if not isinstance(earlier, list) or not all(isinstance(each, dict) for each in earlier):
        raise CourseError(
            f"{shown(folder / lab.name)}.json: `earlier_sittings` must be a list of objects"
        )
    return [*earlier, latest]


def _rows_of(lab: Lab, folder: Path) -> list[list[str]]:
    sittings = [sitting.get("pairs") for sitting in sittings_in(folder, lab)]
    try:
        rows = [_row(lab, target, x, sittings) for target in lab.targets for x in target.at or [0]]
    except ValueError as error:
        raise CourseError(f"{shown(folder / lab.name)}.json: {error}") from None
    return [row for row in rows if row]


def table_of(labs: list[Lab], folder: Path) -> str:
    """In Markdown, with the columns lined up for a terminal. Empty if nothing is stored."""
    rows = [row for lab in labs for row in _rows_of(lab, folder)]
    widths = [max(map(len, column)) for column in zip(HEADER, *rows, strict=True)]
    lines = [HEADER, ["-" * width for width in widths], *rows] if rows else []
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
