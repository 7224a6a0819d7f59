"""Runs a process that may hang, and tells a deadlock from an endless loop.

Neither verdict rests on the wall clock alone, so a busy machine does not turn a pass into a hang:
a loop is known by the CPU time that it has used, a deadlock by threads that never wake.
"""

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from guest.clock import LOOK_SECONDS, awake_seconds

LOCKED_SECONDS = 1  # every thread waits for another thread
STALLED_SECONDS = 10  # some wait for the kernel, and a disk can be slow
DEADLINE_SECONDS = 120
STACK_SECONDS = 10  # a symboliser is slow to start on a busy machine
OUTPUT_LIMIT = 4 << 20


@dataclass(frozen=True)
class Ending:
    status: int
    output: str
    hang: str | None  # "deadlock", "endless-loop" or "timeout"
    has_stalled: bool = False  # the guest was kept from running, so its waits may have ended early
    is_guest_slow: bool = False  # steadily, and so much that a test's own waits may run out


def from_shell(status: int) -> int:
    """A shell, or bubblewrap, gives a signal as 128 + its number. Python gives it as a negative."""
    return 128 - status if 128 < status < 128 + signal.NSIG else status


@dataclass(frozen=True)
class _Sleeper:
    switches: str
    on_lock: bool


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text(errors="replace").rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _status(thread: Path) -> dict[str, str]:
    lines = (thread / "status").read_text(errors="replace").split("\n")
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _sleepers(process: Path) -> dict[str, _Sleeper] | None:
    """The threads by id, or None if any is running or inside disk I/O."""
    sleepers = {}
    for thread in (process / "task").iterdir():
        status = _status(thread)
        # A test's own polling, and a sanitizer's housekeeping, go on during a deadlock.
        waits_in = (thread / "wchan").read_text()
        if status["Name"] == "polling" or "nanosleep" in waits_in:
            continue
        if not status["State"].startswith("S"):
            return None
        sleepers[thread.name] = _Sleeper(status["voluntary_ctxt_switches"], "futex" in waits_in)
    return sleepers


class _Watch:
    def __init__(self, pid: int, cpu_limit: float) -> None:
        self.cpu_limit = cpu_limit
        self.process = Path("/proc") / str(pid)
        self.started = self.last_progress = awake_seconds()
        self.sleepers: dict[str, _Sleeper] | None = None

    def hang(self, output_size: int) -> str | None:
        now = awake_seconds()
        try:
            if _cpu_seconds(self.process) > self.cpu_limit or output_size > OUTPUT_LIMIT:
                return "endless-loop"
            sleepers = _sleepers(self.process)
        except OSError:  # a thread ended while it was being read
            sleepers = None
        if not sleepers or sleepers != self.sleepers:
            self.sleepers, self.last_progress = sleepers, now
        elif now - self.last_progress > (
            LOCKED_SECONDS if all(s.on_lock for s in sleepers.values()) else STALLED_SECONDS
        ):
            return "deadlock"
        return "timeout" if now - self.started > DEADLINE_SECONDS else None


def _ask_for_stacks(pid: int, output: int, meanwhile: Callable[[], None]) -> None:
    """Has each thread in turn print its stack; see common/testing/main.cpp."""
    deadline, start = awake_seconds() + STACK_SECONDS, os.fstat(output).st_size
    # io_uring's workers and a sanitizer's own thread block every signal.
    signal_bit = 1 << (signal.SIGUSR2 - 1)
    threads = Path(f"/proc/{pid}/task").iterdir()
    listening = [t for t in threads if not int(_status(t)["SigBlk"], 16) & signal_bit]
    for count, thread in enumerate(listening, 1):
        ctypes.CDLL(None).tgkill(pid, int(thread.name), int(signal.SIGUSR2))
        while os.pread(output, OUTPUT_LIMIT, start).count(b"end of stack\n") < count:
            if awake_seconds() > deadline:
                return
            meanwhile()
            time.sleep(0.01)


def ends_soon(process: subprocess.Popen[bytes]) -> bool:
    """Before the next look. Popen.wait() doubles its pauses, and most tests are short."""
    deadline = time.monotonic() + LOOK_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.002)
    return process.poll() is not None


def follow(
    process: subprocess.Popen[bytes],
    pid: int,
    output: IO[bytes],
    cpu_limit: float,
    meanwhile: Callable[[], None] = lambda: None,
) -> Ending:
    """Waits for `process`, which is the test `pid` or has it inside, and ends it if that hangs."""
    watch, hang = _Watch(pid, cpu_limit), None
    try:
        while hang is None and process.poll() is None:
            if not ends_soon(process):
                meanwhile()
                hang = watch.hang(os.fstat(output.fileno()).st_size)
        if hang:
            with suppress(OSError):  # a thread has just ended
                _ask_for_stacks(pid, output.fileno(), meanwhile)
    finally:
        process.kill()
    status = process.wait()
    output.seek(0)
    return Ending(status, output.read(OUTPUT_LIMIT).decode(errors="replace"), hang)


def supervise(
    command: list[str], folder: Path, environment: dict[str, str], cpu_limit: float
) -> Ending:
    # setpriv makes the process die with this one, even on kill -9.
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command],
            cwd=folder,
            # A schedule left in the environment would turn each search into one replay.
            env={k: v for k, v in os.environ.items() if k != "FASTPATH_SCHEDULE"} | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        return follow(process, process.pid, output, cpu_limit)
