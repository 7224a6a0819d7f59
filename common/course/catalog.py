"""The labs, as their lab.toml files and test sources describe them."""

import math
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from course.case_titles import cases_in
from course.errors import BAD_USAGE, CourseError
from course.roots import COMMAND, Roots, shown

_SCENARIOS = "tests/scenarios.cpp"
# It describes a program that measures as a lab does, and has nothing for a learner to write.
_BENCHMARK = "benchmark.toml"


@dataclass(frozen=True)
class Step:
    number: int
    title: str
    hints: list[str]


@dataclass(frozen=True)
class Finding:
    question: str
    kind: str  # docs/architecture.md lists them
    series: list[str] = field(default_factory=list)  # empty for all
    main: bool = False  # one of the few with which a run of many labs ends


@dataclass(frozen=True)
class Part:
    """The points of an experiment that give one ratio between two machines."""

    topic: str = ""  # its line of the summary; empty if it is only in the chart
    series: list[str] = field(default_factory=list)  # empty for the headline, or else for all
    least: float | str = 0  # of x. "cores" takes each machine at its own number of cores
    most: float | str = math.inf  # "cores" leaves out the points with more threads than cores


@dataclass(frozen=True)
class Experiment:
    name: str
    metric: str  # the one that is its result
    better: str  # "higher" or "lower"
    reading: str  # how to read its plot
    axis: str = ""  # empty where the series are categories
    unit: str = ""  # of x, unless that is a count or a size
    linear: bool = False  # its x goes up in steps, and not in doublings
    over_time: bool = False  # its points are moments of one run, so no one of them is a result
    apart: bool = False  # its series are different jobs, so a comparison shows each
    maps_cpus: bool = False  # its points are pairs of CPUs, and it has no axis
    fio: str = ""  # the options of the matching fio job
    headline: str = ""  # the series that stands for it, if not all of them
    compared: list[Part] = field(default_factory=lambda: [Part()])  # empty if it is no speed
    findings: list[Finding] = field(default_factory=list)
    imports: dict[str, str] = field(default_factory=dict)  # by series, the workload that matches

    @property
    def in_bytes(self) -> bool:
        return self.axis.endswith(" size")

    @property
    def is_speed(self) -> bool:
        return bool(self.compared) and not self.over_time


@dataclass(frozen=True)
class Explanation:
    """Where a lab's lesson says why a difference between two machines matters."""

    facts: list[str]  # keys of a result's `machine`
    why: str
    section: str  # a heading of the lesson


@dataclass(frozen=True)
class Target:
    """Where a series is judged against its rivals."""

    series: str  # EXPERIMENT/SERIES
    ratio: float  # of the experiment's metric: the lab's figure over its strongest rival's
    at: list[int] = field(default_factory=list)  # empty where the series are categories
    size: str = ""  # of the scratch file, if the usual one is too small
    cpu: float = 1  # the most CPU time for an operation, over that rival's

    @property
    def experiment(self) -> str:
        return self.series.partition("/")[0]


@dataclass(frozen=True)
class Example:
    # Beside example.c and the exercise: a name in the lab's folder, or a path from the root.
    sources: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # for linking


@dataclass(frozen=True)
class Lab:
    folder: Path
    title: str
    exercise: str  # the name of the file that a learner completes
    needs: list[str]  # without these the lab is skipped
    wants: list[str]  # without these some of its series are
    sanitizers: list[str]
    steps: list[Step]
    experiments: list[Experiment]
    mine: str = ""  # the EXPERIMENT/SERIES on which their code is measured, if any
    parts: list[str] = field(default_factory=list)  # other files that a mistake may change
    guests: int = 0  # for an RDMA lab: how many its program runs in, where there is no device
    packages: list[str] = field(default_factory=list)  # without these it is not built
    rival_packages: list[str] = field(default_factory=list)  # for --peers
    targets: list[Target] = field(default_factory=list)
    explains: list[Explanation] = field(default_factory=list)
    test_packages: list[str] = field(default_factory=list)  # without these a test is skipped
    preloaded: bool = False  # the exercise is a shared library, for LD_PRELOAD
    reads_own_drive: bool = False  # its program takes --drive
    example: Example = field(default_factory=Example)
    withheld: bool = False  # in a handout: the starter stands where the reference would
    reference_calls: list[str] = field(default_factory=list)  # in a handout: see answer_text.py

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def number(self) -> str:
        return self.name.split("-")[0]

    @property
    def reference(self) -> Path:
        return self.folder / self.exercise

    @property
    def uses_storage(self) -> bool:
        return "scratch-file" in self.needs

    @property
    def uses_drives(self) -> bool:
        """It runs in a guest that has block devices of its own."""
        return "guest-drives" in self.needs

    @property
    def samples(self) -> bool:
        """It runs in a guest where this machine forbids perf_event_open."""
        return "perf-events" in self.needs

    @property
    def may_use_guest(self) -> bool:
        return self.guests > 0 or self.uses_drives or self.samples

    @property
    def has_scenarios(self) -> bool:
        return (self.folder / _SCENARIOS).exists()

    @property
    def example_sources(self) -> list[Path]:
        """From the root of the course."""
        names = ["example.c", self.exercise, *self.example.sources]
        return [Path(name) if "/" in name else Path("labs", self.name, name) for name in names]

    @property
    def example_includes(self) -> list[Path]:
        """`common`, and the earlier labs that the example takes a file from."""
        folders = {source.parent for source in self.example_sources if source.parts[0] == "labs"}
        return [Path("common"), *sorted(folders - {Path("labs", self.name)})]

    def require_reference(self, advice: str) -> None:
        if self.withheld:
            raise CourseError(f"this handout has no reference for {self.name}; {advice}", BAD_USAGE)

    def why_not(self, obstacles: dict[str, str]) -> list[str]:
        """The reasons, among a machine's obstacles, that keep this lab from running at all."""
        return [obstacles[need] for need in self.packages + self.needs if need in obstacles]

    def _cases(self, file: str, step: Step | None) -> list[str]:
        tag = f"[step{step.number}]" if step else ""
        return [case.title for case in cases_in(self.folder / file) if tag in case.tags]

    def tests_of(self, step: Step) -> list[str]:
        """The cases that run under the sanitizers: those of the parts, then those of the whole."""
        parts = sorted(f"tests/{file.name}" for file in self.folder.glob("tests/test_*.cpp"))
        return [name for file in [*parts, "tests/test.cpp"] for name in self._cases(file, step)]

    def scenarios_of(self, step: Step | None) -> list[str]:
        """The cases that run under the schedule explorer: one step's, or all."""
        return self._cases(_SCENARIOS, step) if self.has_scenarios else []


def _experiment(name: str, keys: dict[str, Any]) -> Experiment:
    lists = {"findings": Finding, "compared": Part}
    nested: dict[str, Any] = {
        key: [kind(**each) for each in keys[key]] for key, kind in lists.items() if key in keys
    }
    return Experiment(name, **keys | nested)


def _parse(description: Path) -> Lab:
    fields = tomllib.loads(description.read_text(encoding="utf-8"))
    fields = {"needs": [], "wants": []} | fields
    if description.name == _BENCHMARK:
        fields |= {"exercise": "", "sanitizers": [], "steps": []}
    steps = [Step(number, **step) for number, step in enumerate(fields.pop("steps"), 1)]
    experiments = [_experiment(name, keys) for name, keys in fields.pop("experiments").items()]
    fields["targets"] = [Target(**target) for target in fields.get("targets", [])]
    fields["explains"] = [Explanation(**each) for each in fields.get("explains", [])]
    example = Example(**fields.pop("example", {}))
    return Lab(description.parent, steps=steps, experiments=experiments, example=example, **fields)


def _load(description: Path) -> Lab:
    try:
        return _parse(description)
    except KeyError as key:
        raise CourseError(f"{shown(description)} lacks the key {key}") from None
    except (tomllib.TOMLDecodeError, TypeError) as error:
        said = re.sub(r".*__init__\(\) |(required positional|keyword) ", "", str(error))
        raise CourseError(f"{shown(description)}: {said.replace('argument', 'key')}") from None


def all_labs(roots: Roots) -> list[Lab]:
    return [_load(path) for path in sorted(roots.source.glob("labs/*/lab.toml"))]


def all_benchmarks(roots: Roots) -> list[Lab]:
    """Everything that has results: the labs, and then the programs that only measure."""
    others = sorted(roots.source.glob(f"tools/*/{_BENCHMARK}"))
    return all_labs(roots) + [_load(path) for path in others]


def select_labs(roots: Roots, words: list[str]) -> list[Lab]:
    """Each word is a number, a folder or a track such as 1xx. No words means every lab."""
    labs = all_labs(roots)
    chosen: set[str] = set()
    for word in words:
        wanted = Path(word).name.lower()
        found = {lab.name for lab in labs if wanted in (lab.number, lab.name, lab.number[0] + "xx")}
        if not found:
            raise CourseError(f"there is no lab {word!r}; {COMMAND} list names them", BAD_USAGE)
        chosen |= found
    return [lab for lab in labs if lab.name in chosen or not words]


def select_lab(roots: Roots, word: str) -> Lab:
    labs = select_labs(roots, [word])
    if len(labs) > 1:
        raise CourseError(
            f"{word} is a whole track; name one lab, such as {labs[0].number}", BAD_USAGE
        )
    return labs[0]
