"""One result of another tool, before it has a place among the experiments."""

import hashlib
import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

UNITS = {
    "iops": "1/s",
    "message_rate": "1/s",
    "bandwidth": "MiB/s",
    "mean_latency": "us",
    "p50": "us",
    "p99": "us",
    "p99.9": "us",
}


@cache
def _least_samples() -> dict[str, int]:
    """The labs' own rule, from their source, since importing needs no compiler."""
    header = (Path(__file__).parents[2] / "measure" / "histogram.h").read_text()
    (least,) = map(int, re.findall(r"LEAST_SAMPLES_FOR_P99 = (\d+)", header))
    return {"p99": least, "p99.9": 10 * least}


def supported(values: dict[str, float], samples: float) -> dict[str, float]:
    """Without the percentiles that so few samples cannot give."""
    least = _least_samples()
    return {name: value for name, value in values.items() if round(samples) >= least.get(name, 0)}


def fingerprint(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]


def shareable(value: str) -> str:
    """People share results, so what may be a path or a command is kept only as a fingerprint."""
    return value if re.fullmatch(r"[\w.:,%-]{1,40}", value) else fingerprint(value)


class RefusedError(Exception):
    """Says why a file holds no result to trust."""


@dataclass(frozen=True)
class Sample:
    tool: str  # with its version, if known
    series: str  # under a general experiment: "read" or "write", say
    # What decides which experiment it is. A parameter that has its default is left out.
    workload: dict[str, str]
    # Two samples are repeats of one only if these two agree as well. The details are part of a
    # general experiment's name. The setting is not, so that other machines have the same name.
    details: dict[str, str]
    setting: dict[str, str]
    values: dict[str, float]  # by metric
    emulated: bool = False

    def __post_init__(self) -> None:
        for metric, value in self.values.items():
            if not (math.isfinite(value) and value >= 0):
                raise RefusedError(f"its {metric} is {value}")
