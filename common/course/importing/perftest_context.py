"""What perftest's output says about a run, outside its table.

Every line counts, unless it is known to say nothing about the work.
"""

import re
from dataclasses import dataclass, field

from course.importing.sample import RefusedError, fingerprint, shareable

# Each parameter's label, and the value that goes without saying.
_WORKLOAD = {
    "connection type": ("connection", "rc"),
    "number of qps": ("qps", "1"),
    "post list": ("chain", "1"),
    "using srq": ("srq", "off"),
    "dual-port": ("dual-port", "off"),
}
_DETAILS = {"mtu": "mtu", "max inline data": "inline", "cq moderation": "signal"}
_SETTING = re.compile(
    r"device|transport type|link type|gid index2?|pcie relax order|ibv_wr\* api|[tr]x depth"
    r"|outstand reads|rdma_cm qps|data ex\. method|cqe poll batch|numa node|using ddp|tos"
)
_FIELD = re.compile(r"([A-Za-z][\w*./ -]*?) ?: (\S+)")
_NOISE = re.compile(
    r"[-*=]*|\S*[$#]|\* Waiting for client.*|Please run the same command.*|Waiting .* seconds .*"
    r"|Waiting for client.*|Conflicting CPU frequency.*|WARNING: .*(BW peak|PCIe).*"
    r"|Device not recognized to implement inline.*|Disabling dynamic polling|MultiCast runs on UD!"
    r"|Increasing CQE polling.*|Post List requested.*|Client closed connection|M?GID: [\da-f:]+"
    r"|(local|remote) address: .*|(Local|Remote) results:|\S*counters/\S+=\d+"
)
CLEARING_UP = re.compile(r"(deallocating|destroying|stopping) .*")
_GPU = re.compile(r"(?i)(^| )(gpu|cuda|rocm|musa|opencl)( |$)")  # and not a host's name
_OTHER_MEMORY = re.compile(r"(?i)\b(mlu|neuron\w*|mmap|dma-?buf|device memory|hugepages?)\b")
# A program's addresses and ids, and what a script prints between two runs.
_PASSING = re.compile(
    r"(?i)0x[\da-f]+|\b[\da-f]{12,}\b|\b(pid|fd|run|repeat|round|iteration|try)\W*\d+"
    r"|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d(\.\d+)?"
)
# All that it says of --rate_limit, and not the rate.
_RATE_IS_LIMITED = re.compile(r".*providing SW rate limit|Setting burst size to tx depth.*")
_COMMAND = re.compile(r"(?:.*[ /])?ib_(?:send|write|read|atomic)_(?:bw|lat)((?: .*)?)")
# These say where, for how long or how to report, or else the header repeats them.
_ACCOUNTED_FOR = re.compile(
    r"-[FNHUabeRzO]*([dipxsnDfmqtcIQlorAW].*)?|--(ib-dev|ib-port|port|gid-index|size|iters|duration"
    r"|margin|all|mtu|qp|[tr]x-depth|connection|inline_size|cq-mod|post_list|outs|bidirectional"
    r"|events|rdma_cm|noPeak|CPU-freq|report[_-](gbits|both|histogram|unsorted)|cpu_util)(=.*)?"
)


@dataclass
class Context:
    workload: dict[str, str] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    setting: dict[str, str] = field(default_factory=dict)

    def add_field(self, label: str, value: str, *, is_latency: bool) -> None:
        if label in _WORKLOAD:
            name, default = _WORKLOAD[label]
            self.workload |= {name: value} if value != default else {}
        elif label == "tx depth" and not is_latency:
            self.workload["depth"] = value
        elif label in _DETAILS:
            self.details[_DETAILS[label]] = value
        elif value not in ("off", "unsupported"):  # as if this release did not have it
            kind = self.setting if _SETTING.fullmatch(label) else self.workload
            kind[re.sub(r"\W+", "-", label)[:40]] = shareable(value)

    def add_command(self, words: str) -> None:
        """Its other words are hosts, or the values of options."""
        for option, value in re.findall(
            r" (-\S+)( (?:\d+\.?\d*[a-zA-Z]?|[a-zA-Z]{1,2})(?!\S))?", words
        ):
            if option in ("-C", "--report-cycles"):
                raise RefusedError("with -C its times are in cycles, whatever its heading says")
            if not _ACCOUNTED_FOR.fullmatch(option):
                name, _, joined = option.lstrip("-").partition("=")
                self.workload[shareable(name)] = shareable(joined or value.strip() or "1")


def _place_in_a_name(parameter: tuple[str, str]) -> int:
    order = ["events", "depth", *(name for name, _ in _WORKLOAD.values()), *_DETAILS.values()]
    return [*order, parameter[0]].index(parameter[0])


def _ends(lines: list[str]) -> str:
    """Two runs to different peers have not measured the same link."""
    return fingerprint(sorted(set(re.findall(r"\b(?:LID|GID:) (\S+)", "\n".join(lines)))))


def context_of(header: list[str], others: list[str], run: str, *, is_latency: bool) -> Context:
    """`header` is the block below the title. The spaces in each line are single ones.

    `run` tells this run from all others, and stands for a value that the file does not give.
    """
    context, unknown, remarks = Context(), [], []
    for line in (line for line in header if not _NOISE.fullmatch(line)):
        if line.startswith("Test with events"):
            context.workload["events"] = "1"
            continue
        for label, value in _FIELD.findall(line):
            plain = re.sub(r"(?<=\d)\[?b\]?$", "", value.lower())
            context.add_field(label.lower(), plain, is_latency=is_latency)
        unknown += [line] * bool(_FIELD.sub("", line).strip())
    if unknown:
        context.workload["header"] = fingerprint(unknown)
    for line in (line for line in others if not _NOISE.fullmatch(line)):
        if command := _COMMAND.fullmatch(line):
            context.add_command(command[1])
            continue
        if _RATE_IS_LIMITED.fullmatch(line):
            context.workload.setdefault("rate_limit", f"unknown-{run}")
        elif _GPU.search(line):
            context.workload["memory"] = "gpu"
        elif _OTHER_MEMORY.search(line):
            context.workload.setdefault("memory", "special")
        if not CLEARING_UP.fullmatch(line) and re.search(r"\w", said := _PASSING.sub("", line)):
            remarks.append(said)
    # A general experiment is named after them, so their order is not left to the release.
    context.workload = dict(sorted(context.workload.items(), key=_place_in_a_name))
    context.details = dict(sorted(context.details.items(), key=_place_in_a_name))
    context.setting["ends"] = _ends(others)
    if remarks:
        context.setting["remarks"] = fingerprint(sorted(set(remarks)))
    return context
